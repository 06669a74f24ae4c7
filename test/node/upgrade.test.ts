import { expect, test } from 'vitest';
import { blocks, shell } from '../docs/pages.ts';
import { configMap, templates } from '../e2e/objects.ts';
import { type RealNode, useNode } from './node.ts';
import { deployment } from './objects.ts';

const node = useNode();
const PREVIOUS = ['b626272', '1b332bd'];
const rootOf = (commit: string): string => `${process.env['PREVIOUS_RELEASES']}/${commit}`;
const step = (mark: string): string => blocks('CHANGELOG.md', 'sh').find((block) => block.includes(mark)) ?? 'false';

interface Route {
  previous(it: RealNode, commit: string): Promise<unknown>;
  current(it: RealNode): Promise<unknown>;
}

const kustomize = (route: string): Route => ({
  previous: (it, commit) => it.apply(route, { root: rootOf(commit), tag: `previous-${commit}` }),
  current: (it) => it.apply(route),
});
const chart = (helm: 3 | 4, ...flags: string[]): Route => ({
  previous: (it, commit) => it.chart([`--set=image.tag=previous-${commit}`], { root: rootOf(commit), helm }),
  current: (it) => it.chart(['--set=image.tag=', ...flags], { helm }),
});

const ROUTES: [string, Route][] = [
  ['manifests/default', kustomize('default')],
  ['manifests/ha', kustomize('ha')],
  ['the chart with Helm 4', chart(4)],
  ['the chart with Helm 3 and --reset-then-reuse-values', chart(3, '--reset-then-reuse-values')],
];

const CASES = PREVIOUS.flatMap((commit) => ROUTES.map(([name, route]) => [name, commit, route] as const));

test.each(CASES)('%s upgrades from %s as the changelog says, and nothing is redeployed', async (_, commit, route) => {
  await route.previous(node, commit);
  await node.serving();
  const [a, b] = [await node.tenant(), await node.tenant()];
  const releaseName = a.namespace;
  await node.charts.publish(releaseName, templates(deployment('app'), configMap('app', {}, { a: '{{ .Values.a }}' })));
  await a.install('app', { chartName: releaseName, releaseName, values: 'a: one', wait: true });
  const stored = async () => [
    await node.kubectl(['get', 'pods,secrets,configmaps', `-n=${a.namespace}`, '-o=jsonpath={..metadata.uid}']),
    await node.kubectl(['get', 'releaseclaims', '-o=jsonpath={..metadata.uid} {..holder}']),
    await node.ours('get', 'secret/helm-tenancy-tls', '-o=jsonpath={.metadata.uid} {.data}'),
  ];
  const before = await stored();

  const first = commit === 'b626272' ? step('--cascade=orphan') : 'true';
  const { refusals } = await node.outageDuring(async () => expect((await shell(first, node)).exitCode).toBe(0));
  expect(refusals).toEqual([]);
  await route.current(node);
  await node.serving();
  expect(await node.ours('get', 'pods', '-o=jsonpath={..image}')).not.toContain('previous');
  expect((await shell(step('own-objects'), node)).exitCode).toBe(0);
  expect(await node.kubectl(['get', 'validatingadmissionpolicies', '-o=name'])).not.toContain('own-objects');

  await expect(b.create('app', { releaseName })).rejects.toThrow('[NameHeld]');
  // By the time that a new release is installed, the reconciler has looked at the one that was there.
  await b.install('later');
  await b.remove('later');
  await expect.poll(stored, { timeout: 30_000, interval: 1000 }).toEqual(before);
  expect(await a.history(releaseName)).toEqual(['deployed']);
  await a.patch('app', { spec: { values: 'a: two' } });
  expect((await a.reaches('app', 'Deployed')).status?.revision).toBe(2);
});
