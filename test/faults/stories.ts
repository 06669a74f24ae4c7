import { setTimeout } from 'node:timers/promises';
import { CONFIG_MAPS } from '../../src/api/built-in.ts';
import { HELM_RELEASES, type HelmRelease } from '../../src/api/helm-release.ts';
import { configMap, endlessHook, templates, volumeClaim } from '../e2e/objects.ts';
import { NOISE } from '../lab/noisy.ts';
import { condition, soon, type Tenant } from '../lab/tenant.ts';
import type { TestLab } from '../lab/test-lab.ts';
import { until } from '../lab/wait.ts';
import { outcomeOf, type Player, type Stage, send } from './stage.ts';

// Tenants who each have one object of data, and do things that must not cost it. None ever asks for it to go.

const CHART = {
  'templates/data.yaml':
    '{apiVersion: v1, kind: ConfigMap, metadata: {name: data}, data: {keptBy: "{{ .Release.Name }}"}}',
};
const volume = (name: string) => volumeClaim(name, { labels: { keptBy: '{{ .Release.Name }}' } });
/** The first version has the claim, and the others rename it, drop it and make its name a template. */
const VOLUME_VERSIONS = [volume('data'), volume('renamed'), configMap('none'), volume('{{ .Release.Name }}-data')];
const MIGRATION = endlessHook('pre-upgrade');
Object.assign(MIGRATION.metadata, { labels: { ranFor: 'turn-{{ .Values.turn }}' } });
const SPEC = { chartName: 'data' };
const ADOPTING = { annotations: { 'helm-tenancy.dev/adopt': 'true' } };
const HAND_OVER = 'helm-tenancy.dev/hand-over-to';

interface Story {
  begin(tenant: Tenant): Promise<unknown>;
  /** The write that comes next, given the namespace's HelmReleases. It goes by those alone, since any write may fail. */
  next(tenant: Tenant, objects: Map<string, HelmRelease>, turn: number): Promise<unknown> | undefined;
}

const remove = ({ kube, namespace }: Tenant, name: string) => kube.delete(HELM_RELEASES, { namespace, name }, soon());
const says = (object: HelmRelease, reason: string): boolean =>
  condition(object)?.reason === reason && object.metadata.deletionTimestamp === undefined;

const STORIES: Record<string, Story> = {
  'hand-over': {
    begin: (tenant) => tenant.install('left', { ...SPEC, releaseName: 'ledger' }),
    next(tenant, objects) {
      const all = [...objects.values()];
      const giver = all.find(({ metadata }) => metadata.annotations?.[HAND_OVER]);
      const { name } = (giver ?? all[0]!).metadata;
      const other = name === 'left' ? 'right' : 'left';
      if (giver?.metadata.deletionTimestamp !== undefined) return undefined;
      if (giver !== undefined && objects.has(other)) return remove(tenant, name);
      if (giver !== undefined) return tenant.create(other, { ...SPEC, releaseName: 'ledger' }, ADOPTING);
      const offer = { metadata: { annotations: { [HAND_OVER]: other } }, spec: { deletionPolicy: 'Orphan' } };
      return says(all[0]!, 'Deployed') ? tenant.patch(name, offer) : undefined;
    },
  },

  orphan: {
    begin: (tenant) => tenant.install('app', { ...SPEC, deletionPolicy: 'Orphan' }),
    next(tenant, objects) {
      const object = objects.get('app');
      if (object === undefined) return tenant.create('app', { ...SPEC, deletionPolicy: 'Orphan' });
      return says(object, 'Deployed') ? remove(tenant, 'app') : undefined;
    },
  },

  protected: {
    async begin(tenant) {
      await tenant.install('app', { ...SPEC, protect: true });
      const label = async () => (await tenant.read(CONFIG_MAPS, 'data')).metadata.labels['helm-tenancy.dev/protected'];
      await until('the protection', label);
    },
    next(tenant, _, turn) {
      if (turn % 5 === 0) return tenant.patch('app', { spec: { values: `turn: ${turn}` } });
      const data = { namespace: tenant.namespace, name: 'data' };
      return turn % 2 === 0 ? remove(tenant, 'app') : tenant.kube.delete(CONFIG_MAPS, data, soon());
    },
  },

  volumes: {
    begin: (tenant) => tenant.install('app', { chartName: 'volumes', version: '1.0.0' }),
    next: (tenant, _, turn) =>
      tenant.patch('app', { spec: { version: `${(turn % VOLUME_VERSIONS.length) + 1}.0.0`, values: `turn: ${turn}` } }),
  },

  migrations: {
    begin: (tenant) => tenant.install('app', { chartName: 'migrations', timeout: '1h' }),
    next(tenant, objects, turn) {
      if (says(objects.get('app')!, 'Deployed')) return tenant.patch('app', { spec: { values: `turn: ${turn}` } });
      // The hook runs for a few seconds, so that faults strike meanwhile.
      return turn % 4 === 0
        ? tenant.setStatus('pod/endless', { phase: 'Succeeded' }).catch(() => undefined)
        : undefined;
    },
  },

  shared: {
    begin: (tenant) => tenant.install('first', SPEC),
    next(tenant, objects) {
      const second = objects.get('second');
      if (second === undefined) return tenant.create('second', SPEC);
      return condition(second)?.status === 'False' ? remove(tenant, 'second') : undefined;
    },
  },
};

export interface Storyteller extends Player {
  tenant: Tenant;
}

/** Each story in a namespace of its name, and a noisy tenant who is told to try again and again. */
export async function beginStories(lab: TestLab, stage: Stage): Promise<Storyteller[]> {
  await lab.charts.publish('data', CHART);
  await lab.charts.publish('migrations', templates(MIGRATION));
  for (const [index, object] of VOLUME_VERSIONS.entries())
    await lab.charts.publish('volumes', templates(object), `${index + 1}.0.0`);
  const tellers = Object.entries(STORIES).map(async ([namespace, story]) => {
    const tenant = await lab.tenant(namespace);
    await story.begin(tenant);
    return teller(tenant, story, stage);
  });
  const [noisy] = await NOISE['a template that allocates'](lab);
  const again: Story['next'] = (tenant, _, turn) =>
    turn % 10 === 0 ? tenant.patch(`r${turn % 3}`, { spec: { values: `turn: ${turn}` } }) : undefined;
  return [...(await Promise.all(tellers)), teller(noisy!, { next: again }, stage)];
}

function teller(tenant: Tenant, story: Pick<Story, 'next'>, stage: Stage): Storyteller {
  let turn = 0;
  async function step(): Promise<void> {
    await setTimeout(1000);
    const objects = await tenant.kube
      .list<HelmRelease>(HELM_RELEASES, { namespace: tenant.namespace }, soon())
      .catch(outcomeOf);
    if (typeof objects === 'string') return;
    const write = story.next(tenant, new Map(objects.map((it) => [it.metadata.name, it])), ++turn);
    if (write !== undefined) await send(stage, write);
  }
  return { tenant, step };
}
