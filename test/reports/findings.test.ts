import { expect, test } from 'vitest';
import { RELEASE_SUMMARIES } from '../../src/api/release-summary.ts';
import { MAX_RESULTS, type NamespaceFacts, reportOf } from '../../src/reports/findings.ts';
import { named, sharedAmong, slimSummary } from '../../src/reports/listed-objects.ts';
import { MemoryApi } from '../kube/memory-api.ts';
import { ours } from '../lab/governed.ts';

const NONE: NamespaceFacts = {
  namespace: 'a',
  objects: [],
  byHand: [],
  conflicts: [],
  shared: [],
  refusals: [],
  mayName: () => false,
};

test('a full report keeps its failures, counts everything, and does not depend on the order of the caches', () => {
  const conditions = [
    { type: 'Ready', status: 'False', reason: 'DataAtRisk', lastTransitionTime: '1970-01-01T00:01:00Z' },
  ];
  const objects = Array.from({ length: 5000 }, (_, n) => ours.object(`a/${String(n).padEnd(253, 'x')}`));
  objects.push({ ...ours.object('a/zoo'), status: { conditions } });
  const report = reportOf({ ...NONE, objects });
  expect(report).toMatchObject({ summary: { pass: 5000, fail: 1 }, results: { length: MAX_RESULTS } });
  expect(report.results[0]).toMatchObject({
    rule: 'DataAtRisk',
    resources: [{ name: 'zoo' }],
    timestamp: { seconds: 60 },
  });
  expect(JSON.stringify(report).length).toBeLessThan(200_000);
  expect(reportOf({ ...NONE, objects: objects.toReversed() })).toEqual(report);
});

test('a report tells of no object in another namespace, and names a release there only if it may', async () => {
  const api = new MemoryApi();
  const objects = [
    { apiVersion: 'v1', kind: 'Secret', namespace: 'b', name: 'private' },
    { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole', name: 'common' },
  ];
  const summaries = ['a', 'b'].map((namespace) => ({
    metadata: { namespace, name: 'app' },
    spec: { deployed: { objects } },
  }));
  for (const summary of summaries) api.put(RELEASE_SUMMARIES, summary);
  const inA = sharedAmong(summaries.map((it) => slimSummary(it as any))).filter(
    ({ release }) => release.namespace === 'a',
  );
  const shared = await named(inA, api.kube, AbortSignal.timeout(1000));
  const messages = (reveal: boolean) =>
    reportOf({ ...NONE, shared, mayName: () => reveal }).results.map((it) => it.message);
  expect(messages(true)).toEqual([expect.stringContaining('ClusterRole common is also listed by release "b/app"')]);
  expect(messages(false)).toEqual([expect.stringContaining('listed by a release outside this namespace')]);
});
