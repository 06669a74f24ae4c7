import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { beforeAll, expect, test } from 'vitest';
import { claimOf } from '../lab/claims.ts';
import { argo, crossplane, crossplaneNamespaced, flux, k3s, operator } from '../lab/governed.ts';
import { Governing } from '../lab/governing.ts';
import { soon, type Tenant } from '../lab/tenant.ts';
import { useLab } from '../lab/test-lab.ts';
import { ROOT } from '../lab/tools.ts';
import { until } from '../lab/wait.ts';

// Under manifests/guard, we arrive in a cluster that already runs Flux, and other controllers arrive after us.
const lab = useLab({ bare: true });
const peers = new Governing(lab);
let a: Tenant;

beforeAll(async () => {
  const { cluster, product } = lab;
  await peers.install(flux);
  a = await lab.tenant('a');
  await lab.tenant('b');
  await cluster.admin.create(flux, flux.object('b/elder', { releaseName: 'early' }), soon());
  // Creation times are in whole seconds.
  await setTimeout(1100);
  await cluster.admin.create(flux, flux.object('a/junior', { releaseName: 'early', targetNamespace: 'b' }), soon());
  product.options.manifests = await cluster.kubectl(['kustomize', join(ROOT, 'manifests/guard')]);
  await product.install();
  await lab.applyPolicy();
  await product.start();
});

test('objects already in conflict are reported, and stay editable, and deletable once they keep the release', async () => {
  const event = await until('the Event', async () => (await a.events()).find(({ reason }) => reason === 'Conflict'));
  expect(event.message).toContain('"early" in namespace b is held by HelmRelease b/elder (helm.toolkit.fluxcd.io)');
  expect(await lab.cluster.kubectl(['get', 'releaseclaims'])).toMatch(
    /RELEASE +SCOPE +HOLDER +STATE[^]*early +b +\S+\/b\/elder +Contested/,
  );
  await peers.patch(flux, 'a/junior', { spec: { values: { a: 1 }, storageNamespace: 'a' } });
  await peers.patch(flux, 'a/junior', { spec: { suspend: true } });
  await peers.delete(flux, 'a/junior');
  await until(
    'the conflict to clear',
    async () => (await claimOf(lab.cluster, 'early', 'b'))?.spec.rivals === undefined,
  );
});

test('CRDs installed after us are governed within seconds', async () => {
  const late = [operator, k3s, crossplane, crossplaneNamespaced, argo];
  await peers.status('InForce', { [k3s.type]: 'NotInstalled' });
  await peers.install(...late);
  const installed = performance.now();
  expect(await peers.apply(k3s.object('b/early'))).toContain('[NameHeld]');
  expect(await peers.apply(k3s.object('b/early', { bootstrap: true }))).toContain('[NameHeld]');
  await peers.status('InForce', Object.fromEntries(late.map(({ type }) => [type, 'Governed'])));
  expect(performance.now() - installed).toBeLessThan(20_000);
});
