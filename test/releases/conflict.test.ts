import { expect, test } from 'vitest';
import { NAMESPACES } from '../../src/api/built-in.ts';
import type { HelmRelease } from '../../src/api/helm-release.ts';
import type { Claim } from '../../src/claims/claim.ts';
import { compilePolicy } from '../../src/policy/policy.ts';
import { conflict } from '../../src/releases/conflict.ts';
import { MemoryApi } from '../kube/memory-api.ts';

test.each([
  [{ revealHolders: false }, 'an object outside this namespace'],
  [{ revealHolders: false, tenantLabel: 'company' }, 'HelmRelease a/owner'],
  [{ revealHolders: false, tenantLabel: 'team' }, 'an object outside this namespace'],
])('under %j, the status of a rival names %s', async (spec, holder) => {
  const api = new MemoryApi();
  for (const name of 'ab') api.put(NAMESPACES, { metadata: { name, labels: { company: 'one', team: name } } });
  const rival = { metadata: { namespace: 'b', name: 'rival' } } as HelmRelease;
  const claim = { releaseName: 'db', holder: 'helm.bitnami.com/HelmRelease/a/owner' } as Claim;
  const asking = { kube: api.kube, policy: compilePolicy(spec), signal: AbortSignal.timeout(5000) };
  expect((await conflict(rival, claim, asking)).readiness?.message).toContain(`is held by ${holder},`);
});
