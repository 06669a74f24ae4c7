import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { type ChartFiles, unpackChart } from '../../src/charts/archive.ts';
import { encodeChart as encodeFiles } from '../../src/engines/tiller/encoder.ts';
import { type Chart, decode, encode } from '../../src/tiller/messages.ts';
import { helmIn } from '../lab/helm.ts';
import { soon } from '../lab/tenant.ts';
import { chartFiles } from '../lab/tiller/by-hand.ts';
import { bytesOf, EXCHANGES, exchange, FIXTURES } from './recordings.ts';

const work = mkdtempSync(join(tmpdir(), 'helm-tenancy-encoder-'));
afterAll(() => rmSync(work, { recursive: true }));
const helm = helmIn(work);
const encodeChart = (
  { chart, ...source }: { chart: ChartFiles; values: string[]; origins?: string[] },
  signal: AbortSignal,
) => encodeFiles(chart, source, helm, signal);

/** Values that the client rewrote are the same YAML, but not the same bytes. */
function comparable(chart: Chart): object {
  const rewritten = chart.files.some(({ name }) => name === 'requirements.yaml');
  const values = rewritten ? parse(chart.values?.raw ?? '') : chart.values;
  return { ...chart, values, dependencies: chart.dependencies.map(comparable) };
}

describe("against Helm 2's own client", () => {
  const malformed = ['install.bad-values', 'install.values-not-map'];
  const sent = EXCHANGES.filter(({ id, chart, request }) => chart && request && !malformed.includes(id));

  test('the recordings are all there', () => expect(sent).toHaveLength(57));

  test.each(sent)('$id', async ({ chart, method, request }) => {
    const recorded = decode(method as 'InstallRelease', bytesOf(request));
    const source = { chart: await unpackChart(readFileSync(join(FIXTURES, chart!))), values: [recorded.values.raw] };
    const encoded = await encodeChart(source, soon());
    const ours = decode(method as 'InstallRelease', encode(method, { ...recorded, ...encoded }));
    expect(comparable(ours.chart)).toEqual(comparable(recorded.chart));
    expect(ours.values).toEqual(recorded.values);
  });

  test("our definitions read each field where the real client's put it", () => {
    const camelCase = (key: string) => key.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
    const methods = /^(InstallRelease|UpdateRelease|RollbackRelease|UninstallRelease|GetHistory|GetReleaseContent)$/;
    for (const { method, request } of EXCHANGES.filter((it) => methods.test(it.method) && it.request.json)) {
      const { chart, values, force: _neverSent, ...scalars } = request.json;
      const fields = Object.fromEntries(Object.entries(scalars).map(([key, value]) => [camelCase(key), value]));
      const expected = { ...fields, ...(chart && { chart: { metadata: chart.metadata } }), ...(values && { values }) };
      expect(decode(method, bytesOf(request))).toMatchObject(expected);
    }
    const [answer] = exchange('install.ok').responses;
    const { name, namespace, version, manifest, config, hooks, info } = answer!.json.release;
    expect(decode('Answer', bytesOf(answer!)).releases).toMatchObject([
      {
        ...{ name, namespace, version, manifest, config },
        hooks: [{ manifest: hooks[0].manifest, events: hooks[0].events }],
        info: { status: info.status, lastDeployed: info.last_deployed, description: info.Description },
      },
    ]);
  });
});

const subchart = (folder: string, name: string, values = '', version = '1.2.0') => ({
  [`${folder}/Chart.yaml`]: stringify({ name, version }),
  [`${folder}/values.yaml`]: values,
});
const requiring = (...dependencies: object[]) => stringify({ dependencies });
const encodeWith = (files: Record<string, string>, ...values: string[]) =>
  encodeChart(
    {
      chart: chartFiles({ 'Chart.yaml': '{name: top, version: 1.0.0}', ...files }),
      values,
      origins: values.map((_, index) => `file ${index}`),
    },
    soon(),
  );
const names = ({ dependencies }: Chart): string[] =>
  dependencies.flatMap((it) => [it.metadata.name, ...names(it).map((name) => `${it.metadata.name}/${name}`)]);

describe('requirements', () => {
  test.each<[string, object, string, string[]]>([
    ['no value leaves it on', { condition: 'db.enabled' }, '', ['db']],
    ['a condition in YAML 1.1', { condition: 'db.enabled' }, 'db: {enabled: off}', []],
    ["the subchart's own default", { condition: 'db.optIn' }, '', []],
    ['the first condition with a value', { condition: 'x,a,b' }, '{a: false, b: true}', []],
    ['a condition outranks a tag', { condition: 'a', tags: ['t'] }, '{a: true, tags: {t: false}}', ['db']],
    ['a condition that is no boolean', { condition: 'a,b', tags: ['t'] }, '{a: "1", b: true, tags: {t: false}}', []],
    ['one true tag is enough', { tags: ['s', 't'] }, 'tags: {s: false, t: true}', ['db']],
    ['an inherited property is no value', { condition: 'constructor.name,a' }, 'a: false', []],
    ['an alias for a range', { version: '>=1.0.0, <2.0.0', alias: 'main' }, '', ['main']],
    ['no alias outside the range', { version: '2.x', alias: 'main' }, '', ['db']],
  ])('%s', async (_, requirement, values, expected) => {
    const files = { 'requirements.yaml': requiring({ name: 'db', version: '1.2.0', ...requirement }) };
    const { chart } = await encodeWith({ ...files, ...subchart('charts/db', 'db', 'optIn: false') }, values);
    expect(names(chart)).toEqual(expected);
  });

  test("a nested condition is looked up under its parent's name", async () => {
    const files = {
      'requirements.yaml': requiring({ name: 'db', version: '1.2.0' }),
      ...subchart('charts/db', 'db'),
      'charts/db/requirements.yaml': requiring({ name: 'disk', version: '1.2.0', condition: 'wanted' }),
      ...subchart('charts/db/charts/disk.tgz.d', 'disk'),
      ...subchart('charts/_skipped', 'skipped'),
    };
    expect(names((await encodeWith(files, 'wanted: false')).chart)).toEqual(['db', 'db/disk']);
    expect(names((await encodeWith(files, 'db: {wanted: false}')).chart)).toEqual(['db']);
  });

  test("exports outrank the parent's defaults", async () => {
    const { defaults } = await encodeWith({
      'values.yaml': '{port: 1, other: 2}',
      'requirements.yaml': requiring({ name: 'db', version: '1.2.0', 'import-values': ['net'] }),
      ...subchart('charts/db', 'db', 'exports: {net: {port: 5432}}'),
    });
    expect(defaults).toMatchObject({ port: 5432, other: 2 });
  });
});

describe('values', () => {
  test('one text is sent untouched, and several are merged with their nulls kept', async () => {
    expect((await encodeWith({}, '# mine\na:   0755')).values.raw).toBe('# mine\na:   0755');
    const { values } = await encodeWith({}, '{a: {b: 1, c: "yes"}, d: 1}', '{a: {b: yes}, d: null}');
    expect(parse(values.raw, { version: '1.1' })).toEqual({ a: { b: true, c: 'yes' }, d: null });
  });

  test.each(['a: [secret', '- secret'])('%s is refused by its position, and not quoted', async (text) => {
    await expect(encodeWith({}, 'a: 1', text)).rejects.toMatchObject({
      reason: 'ValuesInvalid',
      message: 'file 1 is not a YAML map.',
    });
  });
});

test.each([
  [{ 'Chart.yaml': '{apiVersion: v2, name: top}' }, 'Tiller takes only v1 charts'],
  [{ 'Chart.yaml': '{name: "top\\nkind: Secret"}' }, 'Chart.yaml.*name'],
  [{ 'charts/db/values.yaml': '' }, 'charts/db/Chart.yaml is missing'],
  [{ 'values.yaml': '[1]' }, 'values.yaml is not a YAML map'],
  [{ 'requirements.yaml': requiring({ name: 'db', alias: '../x' }) }, 'alias'],
])('refuses %j', async (files, message) => {
  await expect(encodeWith(files)).rejects.toMatchObject({
    reason: 'ChartInvalid',
    message: expect.stringMatching(message),
  });
});
