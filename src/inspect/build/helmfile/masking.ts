/** Stands for what a template would write. It is a plain YAML scalar, and `isUnresolved` knows it. */
export const HIDDEN = '<TEMPLATE>';

/** A Go template made into YAML without being run. Every line keeps its number. */
export interface Masked {
  text: string;
  /** For each line, the branch of an `if`, `with`, `range` or `define` that it is in, or 0 for none. */
  branches: number[];
  /** The lines at which an action may write whole releases, or files to include. */
  insertions: number[];
  /** Whether any action stands on a line of its own, so that the text need not be valid YAML. */
  hasStructure: boolean;
}

const ACTION = /\{\{(?:-?\s*\/\*.*?(?:\*\/\s*-?\}\}|$)|(?:"(?:[^"\\\n]|\\.)*"|`[^`]*`|[^"`{])*?\}\})/gs;
/** The actions that write nothing themselves: keywords, comments and assignments. */
const CONTROL = /^\{\{-?\s*(?:(if|with|range|define|block|else|end|break|continue|fail)\b|\/\*|\$\w*\s*:?=)/;
/** Takes an action's place until its line is masked. No text that was read has a NUL. */
const MARK = '\0';
const MAX_INDENT = 256;
const OPENERS = ['if', 'with', 'range', 'define', 'block', 'else'];
const LISTS = ['releases', 'helmfiles', 'bases'];

export function maskTemplate(template: string): Masked {
  const actions = (template.match(ACTION) ?? []).values();
  const masker = new Masker();
  for (const line of template.replace(ACTION, MARK).split('\n')) {
    const [start = '', ...rest] = line.split(MARK);
    masker.addLine(
      start,
      rest.map((after) => ({ action: actions.next().value ?? '', after })),
    );
  }
  return masker.masked;
}

class Masker {
  readonly masked: Masked = { text: '', branches: [0], insertions: [], hasStructure: false };
  /** The branches that are open, each by the number of the line where it starts. */
  readonly #open: number[] = [];
  readonly #outline = new Outline();

  /** A line is some text, and then actions that each have some text after them. */
  addLine(start: string, rest: { action: string; after: string }[]): void {
    let line = start;
    let branch = this.#open.at(-1) ?? 0;
    for (const { action, after } of rest) {
      const role = this.#follow(action);
      if (role !== 'writes' && line.trim() === '') {
        branch = this.#open.at(-1) ?? 0;
        this.masked.hasStructure = true;
      } else if (role !== 'silent') {
        // A branch that opens inside a line makes the value there as uncertain as an action that writes.
        line += HIDDEN;
      }
      line += after;
    }
    const actions = rest.map(({ action }) => action).join('');
    const isOnlyActions = line.trimStart().startsWith(HIDDEN) && /^\s*(#|$)/.test(line.replaceAll(HIDDEN, ''));
    if (isOnlyActions) line = this.#insert(Number(/indent\s+(\d+)/.exec(actions)?.[1] ?? line.indexOf(HIDDEN)));
    this.#outline.add(line);
    // An action that spans lines leaves empty ones.
    for (const text of [line, ...actions.split('\n').slice(1).fill('')]) {
      this.masked.text += `${text}\n`;
      this.masked.branches.push(branch);
    }
  }

  get #lineNumber(): number {
    return this.masked.branches.length;
  }

  #follow(action: string): 'writes' | 'opens' | 'silent' {
    const [isControl, keyword = ''] = CONTROL.exec(action) ?? [];
    if (keyword === 'end' || keyword === 'else') this.#open.pop();
    if (!OPENERS.includes(keyword)) return isControl ? 'silent' : 'writes';
    this.#open.push(this.#lineNumber);
    return 'opens';
  }

  /** The line that stands for the YAML which an action writes at this indentation. */
  #insert(indent: number): string {
    this.masked.hasStructure = true;
    const writes = this.#outline.writtenAt(indent);
    if (writes === 'items') this.masked.insertions.push(this.#lineNumber);
    return writes === 'fields' ? `${' '.repeat(Math.min(indent, MAX_INDENT))}${HIDDEN}: ${HIDDEN}` : '';
  }
}

/** The keys and list items that are open at a line, told by indentation alone. */
class Outline {
  #open: { indent: number; key: string }[] = [];

  add(line: string): void {
    const [, spaces = '', dash = '', key] = /^( *)(- +|-$)?([^\s#:]+)?/.exec(line) ?? [];
    // A list may be indented no further than its key, and is still inside it.
    if (dash !== '') this.#enter(spaces.length + 0.5, '-');
    if (key !== undefined) this.#enter(spaces.length + dash.length, key);
  }

  /** What an action on a line of its own may write at this indentation, if it bears on any release's name. */
  writtenAt(indent: number): 'items' | 'fields' | undefined {
    const [top, ...inner] = this.#open.filter((it) => it.indent < indent).map(({ key }) => key);
    if (top === undefined || (inner.length === 0 && LISTS.includes(top))) return 'items';
    const inRelease = inner.length === 1 && (top === 'releases' || top === 'templates');
    return inRelease || (inner.length === 0 && top === 'helmDefaults') ? 'fields' : undefined;
  }

  #enter(indent: number, key: string): void {
    this.#open = [...this.#open.filter((it) => it.indent < indent), { indent, key }];
  }
}
