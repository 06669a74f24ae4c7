import { isAlias, isMap, isScalar, isSeq, type ParsedNode, type YAMLMap } from 'yaml';
import { isRecord } from '../../../api/object.ts';
import { documentsIn, notValid, type ParsedDocument, withPlainLines } from '../../read/documents.ts';
import type { Place, Problem, Skip } from '../../report.ts';
import { HIDDEN, type Masked, maskTemplate } from './masking.ts';

export const ORIGIN = Symbol('origin');

/** A YAML map whose scalars are all text, as helmfile reads names. With the key HIDDEN, it may have more keys. */
export interface Fields extends Record<string, unknown> {
  [ORIGIN]: {
    place: Place;
    /** Tells apart two maps on one line. */
    offset: number;
    /** A template decides whether it is there. */
    conditional: boolean;
  };
}

export interface Helmfile {
  /** One for each YAML document. */
  parts: Fields[];
  skipped: Skip[];
  problems: Problem[];
}

export function isFields(value: unknown): value is Fields {
  return isRecord(value) && ORIGIN in value;
}

/** Reads what a helmfile says outside its templates, none of which is run. */
export function parseHelmfile(file: string, text: string): Helmfile {
  const masked = maskTemplate(withPlainLines(text));
  const helmfile: Helmfile = { parts: [], skipped: [], problems: [] };
  const skip = (place: Partial<Place>, message: string): void => {
    helmfile.skipped.push({ ...place, reason: 'Template', message: `${message} Pipe helmfile build to check.` });
  };
  for (const line of masked.insertions) skip({ file, line }, 'this template may write releases.');
  // The branches of an `if` may each set the same key.
  const options = { customTags: [], merge: false, uniqueKeys: !masked.hasStructure };
  for (const parsed of documentsIn(file, masked.text, options)) {
    const { problem } = parsed;
    if (problem && (masked.hasStructure || masked.text.split('\n')[(problem.line ?? 1) - 1]?.includes(HIDDEN))) {
      skip(problem, 'it is not YAML from here until it is rendered, so releases may be missed.');
    } else if (problem) {
      helmfile.problems.push(problem);
    }
    const part = new Converter(parsed, masked, helmfile.problems).valueOf(parsed.document.contents, 0);
    if (isFields(part)) helmfile.parts.push(part);
  }
  return helmfile;
}

/** Makes values of one document's nodes. The library's `toJS` would refuse an anchor that a template brings in. */
class Converter {
  readonly #anchors = new Map<string, unknown>();
  readonly #parsed: ParsedDocument;
  readonly #masked: Masked;
  readonly #problems: Problem[];

  constructor(parsed: ParsedDocument, masked: Masked, problems: Problem[]) {
    this.#parsed = parsed;
    this.#masked = masked;
    this.#problems = problems;
  }

  /** A scalar is hidden unless it is in `branch`, that of the list item around it. */
  valueOf(node: ParsedNode | null, branch: number): unknown {
    if (node === null) return undefined;
    if (isAlias(node)) return this.#branchOf(node) === branch ? this.#resolve(node.source, node) : HIDDEN;
    let value: unknown;
    if (isMap(node)) value = this.#fieldsOf(node, branch);
    else if (isSeq(node)) value = node.items.map((it) => this.valueOf(it, isMap(it) ? this.#branchOf(it) : branch));
    else if (node.type === 'PLAIN' && /^(~|null|)$/i.test(node.source)) value = undefined;
    else value = this.#branchOf(node) === branch ? node.source : HIDDEN;
    if (node.anchor !== undefined) this.#anchors.set(node.anchor, value);
    return value;
  }

  #fieldsOf(map: YAMLMap.Parsed, branch: number): Fields {
    const pairs = map.items.map(({ key, value }): [string, unknown] => [
      isScalar(key) ? key.source : '',
      this.valueOf(value, branch),
    ]);
    // Of several maps that are merged, the first wins.
    const inherited = pairs
      .flatMap(([key, value]) => (key === '<<' ? value : []))
      .toReversed()
      .flatMap((source) => Object.entries(isFields(source) ? source : { [HIDDEN]: HIDDEN }));
    const [offset] = map.range;
    const origin = { place: this.#parsed.placeOf(offset), offset, conditional: this.#branchOf(map) !== 0 };
    return { ...Object.fromEntries([...inherited, ...pairs]), [ORIGIN]: origin };
  }

  #resolve(anchor: string, { range }: ParsedNode): unknown {
    if (this.#anchors.has(anchor)) return this.#anchors.get(anchor);
    const problem = notValid(this.#parsed.placeOf(range[0]), `no anchor comes before the alias *${anchor}`);
    if (!this.#masked.hasStructure) this.#problems.push(problem);
    return HIDDEN;
  }

  #branchOf({ range }: ParsedNode): number {
    return this.#masked.branches[this.#parsed.placeOf(range[0]).line] ?? 0;
  }
}
