import { readdirSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { messageOf } from '../../kube/errors.ts';
import type { Problem, Skip } from '../report.ts';
import { type Entry, readEntries } from './documents.ts';
import type { Exclusion } from './exclude.ts';
import { isHidden, type ListedFile, readFile, readText, STDIN } from './files.ts';
import { locate } from './paths.ts';

const TEMPLATE_LINE = /^[\s-]*(\{\{|\{%|<[A-Z][A-Z\d_]*>)/m;

/** Sound manifests hold templates in their strings, so one counts only at the start of a line, or where YAML broke. */
function isTemplate(text: string, { line = 1 }: Problem): boolean {
  return TEMPLATE_LINE.test(text) || /\{\{|<[A-Z][A-Z\d_]*>/.test(text.split('\n')[line - 1] ?? '');
}

/** The objects in files, by real path. Each file is read once, however many builds use it. */
export class Manifests {
  readonly problems: Problem[] = [];
  readonly skipped: Skip[] = [];
  readonly excludes: Exclusion;
  readonly #shown = new Map<string, string>();
  readonly #entries = new Map<string, Entry[]>();
  readonly #named = new Set<string>();

  constructor(excludes: Exclusion) {
    this.excludes = excludes;
  }

  /** The text of a file that the user asked for, which may be a pipe. It is empty if that is a problem. */
  async readListed({ path, real }: ListedFile): Promise<string> {
    const file = path === STDIN ? '<stdin>' : path;
    this.#shown.set(real, file).set(dirname(real), dirname(file));
    try {
      const text = await readText(path);
      // What a pipe leaves when the command before it failed.
      if (path === STDIN && text === '') throw new Error('it is empty');
      return text;
    } catch (error) {
      return this.#unreadable(real, error);
    }
  }

  /** The text of a file that another one names. It is empty if that is a problem. */
  textOf(real: string): string {
    this.#named.add(real);
    try {
      return readFile(real);
    } catch (error) {
      return this.#unreadable(real, error);
    }
  }

  /** Takes the objects of a file that the user asked for. Any other is read when a build needs it. */
  add({ real, folder }: ListedFile, text: string): void {
    this.#entries.set(real, this.#parse(this.shown(real), text, folder !== undefined));
  }

  in(real: string): Entry[] {
    const entries = this.#entries.get(real) ?? this.#parse(this.shown(real), this.textOf(real), true);
    this.#entries.set(real, entries);
    return entries;
  }

  hasRead(real: string): boolean {
    return this.#entries.has(real) || this.#named.has(real);
  }

  /** The path as the user would write it. */
  shown(real: string): string {
    return this.#shown.get(real) ?? (relative('.', real) || '.');
  }

  /** The files and folders in a folder, less the hidden and excluded ones. */
  children(folder: string): { name: string; real: string; isFolder: boolean }[] {
    return readdirSync(folder)
      .sort()
      .flatMap((name) => {
        const found = locate(join(folder, name));
        return found === undefined || isHidden(name) || this.excludes(found.real) ? [] : { name, ...found };
      });
  }

  /** The files below a folder, and in place of their contents the folders that are `whole`. */
  below(folder: string, whole: (folder: string) => boolean = () => false, seen = new Set([folder])): string[] {
    return this.children(folder).flatMap(({ real, isFolder }) => {
      if (seen.has(real)) return [];
      seen.add(real);
      return isFolder && !whole(real) ? this.below(real, whole, seen) : real;
    });
  }

  #unreadable(real: string, error: unknown): '' {
    this.problems.push({ file: this.shown(real), message: messageOf(error) });
    return '';
  }

  #parse(file: string, text: string, inFolder: boolean): Entry[] {
    const problems: Problem[] = [];
    const entries = readEntries(file, text, problems);
    if (problems[0] !== undefined && inFolder && isTemplate(text, problems[0])) {
      const message = 'it is a template, and not YAML until it is rendered. Pipe the result to check.';
      this.skipped.push({ ...problems[0], reason: 'Template', message });
    } else {
      this.problems.push(...problems);
    }
    return entries;
  }
}
