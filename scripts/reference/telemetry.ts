import { globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { code, page, plain, table } from './markdown.ts';

const SOURCE = join(import.meta.dirname, '../../src');
const read = (path: string): string => readFileSync(join(SOURCE, path), 'utf8');

const METRIC = /name: '(\w+)',\s+help: (['"])(.*?)\2,\s+(?:label(?:Name)?s?: (\[.*?\]|'\w+'))?/g;
/** As reconciler/release-gauges.ts declares those that go by namespace and tenant. */
const BY_TENANT = /register\(\s*'(\w+)',\s+'(.*?)',\s+(\[.*?\])/g;

function metricsIn(source: string): { name?: string; help?: string; labels?: string }[] {
  return [
    ...source.matchAll(METRIC).map(([, name, , help, labels]) => ({ name, help, labels })),
    ...source.matchAll(BY_TENANT).map(([, name, help, more]) => ({ name, help, labels: `namespace tenant ${more}` })),
  ];
}

/** Metrics are declared beside what they measure. test/e2e/operate.test.ts compares this page with what is served. */
export function metricsPage(): string {
  const rows = globSync('**/*.ts', { cwd: SOURCE })
    .flatMap((path) => metricsIn(read(path)))
    .map(({ name = '', help = '', labels = '' }) => [
      code(name.replace(/^(helm_tenancy_)?/, 'helm_tenancy_')),
      labels.match(/\w+/g)?.map(code).join(', ') ?? '',
      plain(help),
    ])
    .sort(([a = ''], [b = '']) => (a < b ? -1 : 1));
  const intro = '[Operate](../operate.md#watch-it) says how to scrape these.';
  return page('Metrics', 'their declarations in src', intro, table(['Metric', 'Labels', 'Meaning'], rows));
}

/** The fields of an interface in audit.ts, after those of the one that it extends, each with its doc comment. */
function fieldsOf(name: string): string[][] {
  const declaration = new RegExp(`^export interface ${name}(?: extends (?:Partial<)?(\\w+)>?)? \\{\n(.*?)^\\}`, 'ms');
  const [, parent, body] = declaration.exec(read('telemetry/audit.ts')) ?? [];
  if (body === undefined) throw new Error(`src/telemetry/audit.ts has no interface ${name}`);
  const fields = [...body.matchAll(/(?:\/\*\*(.*?)\*\/\n)? {2}(\w+)(\??): (.*?);\n/gs)];
  const rows = fields.map(([, comment = '', field = '', optional, type = '']) => [
    code(field),
    (type
      .match(/(?<=')[\w-]+(?=')/g)
      ?.map(code)
      .join(', ') ?? type) + (optional ? ', optional' : ''),
    comment.replace(/\s*\n\s*\*?\s*/g, ' ').trim(),
  ]);
  return [...rows, ...(parent ? fieldsOf(parent) : [])];
}

export function auditPage(): string {
  const section = (title: string, when: string, name: string): string[] => [
    `## ${title}`,
    when,
    table(['Field', 'Type', 'Meaning'], fieldsOf(name)),
  ];
  return page(
    'Audit records',
    'src/telemetry/audit.ts',
    'Every record also has `time` (ISO 8601) and `component`. A later version may add fields, but will not remove one ' +
      'or change its meaning. [Audit](../audit.md) says how to read them.',
    ...section('Admission', 'The webhook writes one for each decision.', 'AdmissionRecord'),
    ...section('Release', 'The reconciler writes one for each action on a release.', 'ReleaseRecord'),
    ...section('Claim', "The leading reconciler writes one for each change of a name's owner.", 'ClaimRecord'),
  );
}
