import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { ReleaseFailure } from '../../src/api/failure.ts';
import { readChart } from '../../src/charts/packed-chart.ts';
import { quote } from '../../src/naming/quote.ts';
import { renderFailure } from '../../src/releases/render.ts';
import { compose, publicMessageOf, wholeTextOf } from '../../src/releases/report/compose.ts';
import { describeFault } from '../../src/releases/report/failures.ts';
import { oneLine } from '../../src/releases/report/status.ts';
import { chartArchive } from '../lab/chart-repository.ts';
import { helmIn } from '../lab/helm.ts';
import { soon } from '../lab/tenant.ts';

const work = mkdtempSync(join(tmpdir(), 'helm-tenancy-compose-'));

describe.each([3, 4] as const)('an error of Helm %i, where a Secret went in', (major) => {
  test.each([
    [
      '*hunter2',
      'a: 1\nb: {{ .Values.p }}',
      'template c/templates/x.yaml failed: parse error: error converting YAML to JSON',
    ],
    [
      '{{hunter2}}',
      '\n{{ tpl .Values.p . }}',
      'template c/templates/x.yaml, line 2 failed: tpl .Values.p .: not defined',
    ],
    ['hunter2\u00a0x', '{{ fail (printf "%q" .Values.p) }}', 'template c/templates/x.yaml, line 1 failed'],
    ['db://u:hunter2@h', '{{ fail (urlParse .Values.p).userinfo }}', 'template c/templates/x.yaml, line 1 failed'],
    [
      'hunter2',
      '{{ required "set db.host first" .Values.host }}',
      'template c/templates/x.yaml, line 1 failed: set db.host first',
    ],
    [
      'hunter2',
      '\n\n{{ .Values.db.host }}',
      'template c/templates/x.yaml, line 3 failed: .Values.db.host: nil pointer',
    ],
  ])('shows nothing of %j, and says where %j failed', async (password, template, expected) => {
    const helm = helmIn(work, major);
    const archive = await chartArchive('c', '1.0.0', { 'templates/x.yaml': template });
    const values = JSON.stringify({ p: password });
    const run = {
      doing: '',
      args: ['template', 'c.tgz', '--values=v.yaml'],
      files: { 'c.tgz': archive, 'v.yaml': values },
    };
    const source = { chart: await readChart(archive), values: [values], secretInputs: true };
    const failure = (await helm.run(run, soon()).catch(renderFailure(source))) as ReleaseFailure;
    expect(publicMessageOf(failure)).toContain(expected);
    expect(publicMessageOf(failure)).not.toContain('hunter2');
    expect(wholeTextOf(failure)).toBeUndefined();
  });
});

test.each([
  [
    'cannot patch "db" with kind Job: Job.batch "db" is invalid: spec.template: Invalid value: core.PodTemplateSpec{Env:"hunter2"}: field is immutable',
    'cannot patch Job db: Job.batch "db" is invalid: spec.template (Invalid value): field is immutable',
  ],
  [
    'Secret "s" is invalid: [data[hunter2!]: Invalid value: "hunter2!": no, spec.ports[0].port: Required value]',
    'Secret "s" is invalid: data[...] (Invalid value), spec.ports[0].port (Required value)',
  ],
  [
    'admission webhook "policy.example.com" denied the request: hunter2 is weak',
    'admission webhook "policy.example.com" denied the request',
  ],
  [
    "values don't meet the specifications of the schema(s) in the following chart(s):\nc:\n- at '/db/password': 'hunter2' does not match",
    "value /db/password: values don't meet the specifications of the schema",
  ],
  ['hunter2', 'it failed'],
])('of %j only the names are kept', (said, expected) => {
  expect(compose(said, () => false)).toBe(expected);
});

test.each([
  [false, 'The upgrade failed. Cause: hunter2: field is immutable'],
  [true, undefined],
  [undefined, undefined],
])("with secretInputs %s, the status has %j, and Events never have Helm's words", (secretInputs, whole) => {
  const failure = new ReleaseFailure('UpgradeFailed', 'The upgrade failed.', {
    said: 'hunter2: field is immutable',
    secretInputs,
  });
  expect([publicMessageOf(failure), wholeTextOf(failure)]).toEqual([
    'The upgrade failed. Cause: field is immutable',
    whole,
  ]);
});

test('a fault that nobody foresaw is told by its kind and place, and does not quote its input', async () => {
  const fault = await Promise.try(() => JSON.parse('hunter2')).catch(describeFault);
  expect(fault).toMatch(/^SyntaxError in [\w-]+\.[jt]s:\d+$/);
});

test("a tenant's text cannot turn a message round, and a long one keeps its cause", () => {
  expect([oneLine('a\u202eb\u001b[2J\n c'), quote('a\u202eb\u0085')]).toEqual([
    'a\\u202eb\\u001b[2J c',
    '"a\\u202eb\\u0085"',
  ]);
  expect(oneLine(`start ${'😀'.repeat(5000)} the cause`)).toMatch(/^start (😀)+ \.\.\. (😀)+ the cause$/);
});
