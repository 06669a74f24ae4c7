import {
  type Document,
  isMap,
  isNode,
  isSeq,
  LineCounter,
  type ParseOptions,
  parseDocument,
  type SchemaOptions,
  visit,
  type YAMLError,
} from 'yaml';
import { isRecord, splitApiVersion } from '../../api/object.ts';
import { messageOf } from '../../kube/errors.ts';
import { splitDocuments } from '../../manifest/documents.ts';
import { GO_SCALARS } from '../../manifest/go-yaml.ts';
import { withStandardIndentation } from '../../manifest/indentation.ts';
import { textAt } from '../../naming/field-values.ts';
import { holderId } from '../../naming/holder.ts';
import type { Place, Problem } from '../report.ts';

const PARSE_OPTIONS = {
  schema: 'failsafe',
  customTags: GO_SCALARS,
  merge: true,
  prettyErrors: false,
  logLevel: 'error',
} as const;

export interface Entry {
  value: Record<string, unknown>;
  place: Place;
  /** Set where two entries of one name are rivals, and not one object written twice. It then tells them apart. */
  declaration?: string;
}

/** As in a claim: group/kind/namespace/name, with whatever the document lacks left empty. */
export function objectIdOf(value: Entry['value']): string {
  const type = { ...splitApiVersion(textAt(value, 'apiVersion') ?? ''), kind: textAt(value, 'kind') ?? '' };
  return holderId(type, {
    namespace: textAt(value, 'metadata', 'namespace'),
    name: textAt(value, 'metadata', 'name') ?? '',
  });
}

export interface ParsedDocument {
  document: Document.Parsed;
  source: string;
  placeOf: (offset?: number) => Place;
  /** Its first syntax error. The document then has what could be made of the rest. */
  problem: Problem | undefined;
}

/** A byte-order mark turns up in the middle when files are joined with cat. */
export function withPlainLines(text: string): string {
  return text.replace(/\r\n?/g, '\n').replace(/^\ufeff|^%(YAML|TAG) .*/gm, '');
}

/** Parses each document by itself, so that a broken one hides no other. */
export function* documentsIn(
  file: string,
  text: string,
  options?: ParseOptions & SchemaOptions,
): Generator<ParsedDocument> {
  let lines = 0;
  for (const written of splitDocuments(withPlainLines(text))) {
    const linesBefore = lines;
    const { source, document, lineCounter } = parsed(written, options);
    const placeOf = (offset = 0): Place => ({ file, line: linesBefore + lineCounter.linePos(offset).line });
    const [error] = document.errors;
    const place = placeOf(Math.min(error?.pos[0] ?? 0, source.trimEnd().length));
    const problem = error && notValid(place, explain(error, source.split('\n')[place.line - linesBefore - 1] ?? ''));
    yield { document, source, placeOf, problem };
    lines += source.split('\n').length - 1;
  }
}

/** A document that is wrong in any case is told of as it was written, since indenting it moves its errors. */
function parsed(written: string, options?: ParseOptions & SchemaOptions) {
  const parse = (source: string) => {
    const lineCounter = new LineCounter();
    return { source, lineCounter, document: parseDocument(source, { ...PARSE_OPTIONS, ...options, lineCounter }) };
  };
  const strict = parse(written);
  if (strict.document.errors.length === 0) return strict;
  const indented = parse(withStandardIndentation(written));
  return indented.document.errors.length === 0 ? indented : strict;
}

export function notValid(place: Place, why: string): Problem {
  return { ...place, message: `not valid YAML or JSON: ${why}` };
}

/** The objects in a file. Lists are flattened. */
export function readEntries(file: string, text: string, problems: Problem[]): Entry[] {
  const entries: Entry[] = [];
  for (const { document, source, placeOf, problem } of documentsIn(file, text)) {
    if (problem !== undefined) {
      problems.push(problem);
      continue;
    }
    try {
      if (source.includes('&')) refuseCycles(document);
      collect(document.toJS(), document.contents, {}, (value, offset) =>
        entries.push({ value, place: placeOf(offset) }),
      );
    } catch (error) {
      problems.push(notValid(placeOf(document.contents?.range[0]), messageOf(error)));
    }
  }
  return entries;
}

/** YAML allows a value that contains itself. Kubernetes does not, and nothing here could walk one. */
function refuseCycles(document: Document): void {
  visit(document, {
    Alias(_, alias, ancestors) {
      const anchor = ancestors.findLast((node) => isNode(node) && node.anchor === alias.source);
      if (anchor !== undefined && anchor === alias.resolve(document)) {
        throw new Error(`the alias *${alias.source} is inside its own anchor`);
      }
    },
  });
}

function explain({ code, message }: YAMLError, line: string): string {
  if (/[:-]\u00a0/.test(line)) return 'this line has a no-break space (U+00A0) where YAML needs a plain one';
  if (code === 'DUPLICATE_KEY')
    return 'this key appears twice; if these are two objects, put a line of --- between them';
  if (code === 'MULTIPLE_DOCS') return 'a second document starts here without a line of ---';
  return message.slice(0, 200);
}

function collect(
  value: unknown,
  node: unknown,
  inherited: object,
  add: (value: Entry['value'], offset?: number) => void,
): void {
  const object: Entry['value'] | undefined = isRecord(value) ? { ...inherited, ...value } : undefined;
  const items =
    object === undefined
      ? value
      : typeof object['kind'] === 'string' && object['kind'].endsWith('List') && object['items'];
  if (!Array.isArray(items)) {
    if (object !== undefined) add(object, isNode(node) ? node.range?.[0] : undefined);
    return;
  }
  const sequence = isMap(node) ? node.get('items') : node;
  // The items of a typed list may leave their type out.
  const type = object && { apiVersion: object['apiVersion'], kind: String(object['kind']).replace(/List$/, '') };
  for (const [index, item] of items.entries())
    collect(item, isSeq(sequence) ? sequence.items[index] : node, type ?? {}, add);
}
