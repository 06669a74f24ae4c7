import type { ReleaseFailure } from '../../api/failure.ts';

// Builds a message out of an error's structure: template, line, object, field and kind of error. Each part is a word
// of ours, a name, or text that stands in the chart itself, so no part can be a value however it was spelt.

/** Whether the chart's templates hold this text, word for word. */
type InChart = (text: string) => boolean;

const NAME = String.raw`[a-z0-9][a-z0-9.:-]{0,252}`;
const FIELD_ERRORS =
  'Invalid value|Required value|Unsupported value|Duplicate value|Too long|Too many|Not found|Forbidden';

/** Phrases of Go, Helm and Kubernetes that say what kind of error it is. */
const KINDS = [
  'nil pointer',
  'wrong type for value',
  'wrong number of args',
  "can't evaluate field",
  "range can't iterate",
  'incompatible types for comparison',
  'index out of range',
  'not defined',
  'no template',
  'parse error',
  'error calling tpl',
  'error converting YAML to JSON',
  'cannot unmarshal',
  "values don't meet the specifications of the schema",
  'chart requires kubeVersion',
  'library charts are not installable',
  'no matches for kind',
  'illegal base64 data',
  'field is immutable',
  'failed to create typed patch object',
  'updates to statefulset spec',
  'already exists',
  'cannot be imported into the current release',
  'conflict occurred while applying',
  'exceeded quota',
  'violates PodSecurity',
  'is being terminated',
  'BackoffLimitExceeded',
  'DeadlineExceeded',
  'context deadline exceeded',
  'timed out waiting for the condition',
  'another operation (install/upgrade/rollback) is in progress',
  'cluster unreachable',
  'connection refused',
];

/** Each keeps a few names out of a sentence that Helm or the API server writes. */
const PHRASES: [RegExp, (...names: string[]) => string][] = [
  [/\b((?:pre|post)-(?:install|upgrade|rollback|delete))\b/, (event) => `a ${event} hook failed`],
  [new RegExp(`\\b(job|pod) (${NAME}) failed`), (kind, name) => `${kind} ${name} failed`],
  [new RegExp(`cannot patch "(${NAME})" with kind (\\w{1,63})`), (name, kind) => `cannot patch ${kind} ${name}`],
  [
    new RegExp(`\\b([\\w.]{1,253}) "(${NAME})" is (invalid|forbidden)`),
    (kind, name, what) => `${kind} "${name}" is ${what}`,
  ],
  [
    new RegExp(`\\b([\\w.]{1,253}) "(${NAME})" (already exists|not found)`),
    (kind, name, what) => `${kind} "${name}" ${what}`,
  ],
  [
    /cannot (\w{1,20}) resource "([\w/]{1,63})"/,
    (verb, resource) => `the deployer cannot ${verb} resource "${resource}"`,
  ],
  [new RegExp(`admission webhook "(${NAME})" denied`), (name) => `admission webhook "${name}" denied the request`],
  [new RegExp(`failed calling webhook "(${NAME})"`), (name) => `failed calling webhook "${name}"`],
  [
    new RegExp(`ValidatingAdmissionPolicy '(${NAME})'`),
    (name) => `ValidatingAdmissionPolicy ${name} denied the request`,
  ],
];

/** Nobody reads further, and the end of a long error is as telling as its start. */
const MAX_SAID = 64 * 1024;

export function bounded(said: string, most = MAX_SAID): string {
  return said.length > 2 * most ? `${said.slice(0, most)} ... ${said.slice(-most)}`.toWellFormed() : said;
}

/** All that Events and logs may show of a failure, since more people read those than the spec. */
export function publicMessageOf({ message, details: { said, inChart = () => false } }: ReleaseFailure): string {
  return said === undefined ? message : withCause(message, compose(bounded(said), inChart));
}

/** With the engine's or the API server's own words. Undefined if there are none, or they may quote a Secret. */
export function wholeTextOf({ message, details: { said, secretInputs } }: ReleaseFailure): string | undefined {
  return said === undefined || secretInputs !== false ? undefined : withCause(message, withoutDump(bounded(said)));
}

/** The API server prints the whole of an immutable field, which would push the cause out of the message. */
function withoutDump(said: string): string {
  return said.replace(/(?<=Invalid value: ).{200,}?(?=: field is immutable)/gs, '[value]');
}

function withCause(message: string, cause: string): string {
  return message.endsWith('.') ? `${message} Cause: ${cause}` : `${message} ${cause}`.trimStart();
}

export function compose(said: string, inChart: InChart): string {
  const phrases = PHRASES.flatMap(([pattern, word]) => {
    const match = pattern.exec(said);
    return match === null ? [] : [word(...match.slice(1))];
  });
  const kinds = KINDS.filter((kind) => said.includes(kind) && !phrases.some((phrase) => phrase.includes(kind)));
  const parts = [...templateIn(said, inChart), ...phrases, ...fieldsIn(said), ...kinds];
  return parts.length === 0 ? 'it failed' : parts.join(': ');
}

/** The template comes first in each of Helm's and Tiller's forms, before any text that the template produced. */
function templateIn(said: string, inChart: InChart): string[] {
  const [found, path, line] =
    /\b([\w.-]{1,200}\/(?:charts\/[\w.-]{1,200}\/){0,10}templates\/[\w./-]{0,200}\w)(?::(\d+))?/.exec(said) ?? [];
  if (found === undefined) return [];
  const rest = said.slice(said.indexOf(found));
  const lineAfterPath = line ?? new RegExp(`${RegExp.escape(path ?? '')}:(\\d+)`).exec(rest)?.[1];
  const outputLine = /yaml: line (\d+)/.exec(rest)?.[1];
  const where = lineAfterPath ? `, line ${lineAfterPath}` : outputLine ? `, line ${outputLine} of its output` : '';
  const expression = /\bat <([^<>]{1,200})>/.exec(rest)?.[1];
  // What `fail` or `required` was given.
  const complaint = (/^[^)]{1,500}\): (.{1,500})$/s.exec(rest) ??
    /error calling (?:fail|required): (.{1,500})$/s.exec(rest))?.[1];
  const literal = [expression, complaint?.trim()].filter((text) => text !== undefined && inChart(text)) as string[];
  return [`template ${path}${where} failed`, ...literal];
}

/** A key in brackets can come from a value, so only an index is kept. */
function fieldsIn(said: string): string[] {
  const ofObjects = said.matchAll(
    new RegExp(
      `(?:is invalid: \\[?|, )([a-z][\\w.]{0,200}(?:\\[[^\\]\\s]{0,253}\\][\\w.]{0,200}){0,5}): (${FIELD_ERRORS})`,
      'g',
    ),
  );
  // Helm 3.18 changed how it lists what the values schema refuses.
  const ofValues = said.includes('specifications of the schema')
    ? said.matchAll(/^\s{0,20}- (?:at '([\w/.-]{1,200})'|([\w.()-]{1,200})): /gm)
    : [];
  const fields = [
    ...Array.from(ofObjects, ([, field = '', error]) => `${field.replace(/\[(?!\d+\])[^\]]*\]/g, '[...]')} (${error})`),
    ...Array.from(ofValues, ([, pointer, path]) => `value ${pointer ?? path}`),
  ];
  return fields.length === 0 ? [] : [[...new Set(fields)].slice(0, 5).join(', ')];
}
