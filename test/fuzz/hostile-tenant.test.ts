import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { ReleaseFailure } from '../../src/api/failure.ts';
import { readChart } from '../../src/charts/packed-chart.ts';
import { kubeClaimStore } from '../../src/claims/kube-store.ts';
import { reserve } from '../../src/claims/reserve.ts';
import { keepClaim } from '../../src/claims/upkeep.ts';
import { Deployer } from '../../src/deployer/deployer.ts';
import { requestOf } from '../../src/deployer/request.ts';
import type { EngineContext } from '../../src/engines/engine.ts';
import { helmRenderer } from '../../src/engines/helm/render.ts';
import type { Credentials } from '../../src/kube/credentials.ts';
import type { Discovery } from '../../src/kube/discovery.ts';
import { ARGO_CD } from '../../src/naming/adapters/argo-cd.ts';
import { keysOf } from '../../src/naming/governed-kind.ts';
import { compilePolicy } from '../../src/policy/policy.ts';
import type { OpenedRelease } from '../../src/releases/release.ts';
import { render, renderFailure } from '../../src/releases/render.ts';
import { publicMessageOf, wholeTextOf } from '../../src/releases/report/compose.ts';
import { oneLine } from '../../src/releases/report/status.ts';
import { MemoryApi } from '../kube/memory-api.ts';
import { chartArchive } from '../lab/chart-repository.ts';
import { fuzzing } from '../lab/fuzzing.ts';
import { argo } from '../lab/governed.ts';
import { helmIn, sandboxIn } from '../lab/helm.ts';
import { soon } from '../lab/tenant.ts';
import { configMap, helmRelease, located } from '../plan/snapshots.ts';

const work = mkdtempSync(join(tmpdir(), 'helm-tenancy-hostile-'));

const awkward = fc.string({
  unit: fc.constantFrom(...Array.from('*{}":\\ \n\u00a0\u202e\u001b😀@/'), '\ud83d', '{{', '}}'),
  maxLength: 6,
});
const password = fc.tuple(awkward, awkward).map(([before, after]) => `${before}hunter2${after}`.toWellFormed());

const HEAD = 'apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n';
const template = fc.oneof(
  {
    weight: 6,
    arbitrary: fc.constantFrom(
      `${HEAD}data: {p: {{ .Values.p | quote }}}`,
      `${HEAD}data:\n  p: {{ .Values.p }}`,
      '{{ tpl .Values.p . }}',
      '{{ fail (printf "%q %s" .Values.p (upper .Values.p)) }}',
      '{{ fail (cat "a" (repeat 300000 " ") .Values.p) }}',
      '{{ define "r" }}{{ include "r" . }}{{ end }}{{ include "r" . }}',
      `${HEAD}data: {{ repeat 9000 "[" }}{{ repeat 9000 "]" }}`,
      `${HEAD}data: {a: &a [x,x,x,x], b: &b [*a,*a,*a,*a], c: &c [*b,*b,*b,*b], d: [*c,*c,*c,*c]}`,
    ),
  },
  { weight: 1, arbitrary: fc.constant('{{ repeat 2300000000 "x" }}') },
  {
    weight: 4,
    arbitrary: fc
      .record({ labels: fc.jsonValue(), annotations: fc.jsonValue(), namespace: fc.jsonValue() }, { requiredKeys: [] })
      .chain((metadata) =>
        fc
          .record({ spec: fc.jsonValue(), items: fc.jsonValue() }, { requiredKeys: [] })
          .map((rest) => ({ apiVersion: 'v1', kind: 'Pod', metadata: { name: 'a', ...metadata }, ...rest })),
      )
      .map(
        (object) =>
          `{{ ${JSON.stringify(btoa(String.fromCharCode(...new TextEncoder().encode(JSON.stringify(object)))))} | b64dec }}`,
      ),
  },
);

/** Real Helm in the real sandbox. With no cluster, every rendering is an offline one. */
function release(): OpenedRelease {
  const api = new MemoryApi();
  api.intercept = () => ({ gitVersion: 'v1.34.0' });
  const credentials = { server: 'https://127.0.0.1:1', access: async () => ({ tls: {} }) } as unknown as Credentials;
  const request = requestOf(helmRelease(), compilePolicy({}));
  const discovery = { find: async () => located(configMap('a')).resource } as unknown as Discovery;
  const deployer = new Deployer(request, { kube: api.kube, own: api.kube }, discovery, soon());
  const helm = helmIn(work, 4, sandboxIn(work, { niceness: 0 }));
  const engine = helmRenderer({ request, deployer, helm, untilDeleted: soon() } as EngineContext, credentials);
  return { request, deployer, engine } as OpenedRelease;
}

test('rendering ends in objects or in a message that is fit to show, whatever the chart and its values', async () => {
  const outcomes = new Set<string>();
  const property = fc.asyncProperty(template, password, async (text, p) => {
    const chart = await readChart(await chartArchive('c', '1.0.0', { 'templates/x.yaml': text }));
    const source = { chart, values: [JSON.stringify({ p })], secretInputs: true };
    const result = await render(source, { action: 'install', offline: [] }, [], release()).catch((error: unknown) =>
      error instanceof ReleaseFailure ? error : renderFailure(source)(error),
    );
    const message = result instanceof ReleaseFailure ? `${publicMessageOf(result)} ${wholeTextOf(result)}` : undefined;
    outcomes.add(message === undefined ? 'objects' : 'message');
    expect(oneLine(message ?? '')).not.toMatch(/hunter2|[\p{Cc}\p{Cf}\p{Cs}]/iu);
  });
  await fc.assert(property, { ...fuzzing(20), endOnFailure: true });
  expect([...outcomes].sort()).toEqual(['message', 'objects']);
}, 3_600_000);

test('any name that a tenant writes gets a claim that reads back as it was written, and settles', async () => {
  const name = fc
    .tuple(awkward, fc.constantFrom(0, 495, 496, 600), awkward)
    .map(([a, count, b]) => `x${a}${'😀'.repeat(count)}${b}`);
  const property = fc.asyncProperty(name, name, async (releaseName, cluster) => {
    const api = new MemoryApi();
    // As Go's decoder does to half a surrogate pair.
    api.intercept = (call) => {
      call.body &&= JSON.parse(JSON.stringify(call.body), (_, it) => (typeof it === 'string' ? it.toWellFormed() : it));
    };
    const ledger = { store: kubeClaimStore(api.kube), checkHolder: async () => ({}) };
    const spec = { destination: { name: cluster, namespace: 'team' }, source: { chart: 'c', helm: { releaseName } } };
    const [key] = keysOf(ARGO_CD, argo.object('team/app', spec));
    const candidate = { holder: argo.holder('team/app'), uid: 'uid' };
    await reserve(ledger, { keys: [key!], holder: candidate.holder, createdUid: 'uid', dryRun: false }, soon());
    const claim = await keepClaim(
      ledger,
      { key: key!, candidates: [candidate], prefer: async () => candidate },
      soon(),
    );
    expect(claim).toMatchObject({ ...key, holder: candidate.holder, reservedAt: undefined });
  });
  await fc.assert(property, fuzzing(300));
});
