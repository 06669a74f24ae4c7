import { gunzipSync, gzipSync } from 'node:zlib';
import { CONFIG_MAPS, SECRETS } from '../../src/api/built-in.ts';
import { MIB } from '../../src/sandbox/limits.ts';
import { configMap, endlessHook, hook, templates, yaml } from '../e2e/objects.ts';
import { chartArchive } from './chart-repository.ts';
import { argo } from './governed.ts';
import { Governing } from './governing.ts';
import { soon, type Tenant } from './tenant.ts';
import type { TestLab } from './test-lab.ts';

/** What tenants with nothing but `edit` can do to the reconciler. Each resolves to those tenants, whose releases are r0, r1 and so on. */
export type Noise = (lab: TestLab) => Promise<Tenant[]>;

async function creating(
  lab: TestLab,
  tenants: number,
  releases: number,
  spec: (index: number) => object,
): Promise<Tenant[]> {
  const all = await Promise.all(Array.from({ length: tenants }, () => lab.tenant()));
  const create = async (tenant: Tenant): Promise<void> => {
    for (let index = 0; index < releases; index += 1) await tenant.create(`r${index}`, spec(index));
  };
  await Promise.all(all.map(create));
  return all;
}

function rendering(name: string, template: string, releases: number): Noise {
  return async (lab) => {
    await lab.charts.publish(name, { 'templates/noise.yaml': template });
    return creating(lab, 1, releases, () => ({ chartName: name }));
  };
}

function endlessHooks(tenants: number, releases: number): Noise {
  return async (lab) => {
    const hook = endlessHook('pre-install');
    const named = { ...hook, metadata: { ...hook.metadata, name: '{{ .Release.Name }}' } };
    await lab.charts.publish('endless', templates(named));
    return creating(lab, tenants, releases, () => ({ chartName: 'endless', timeout: '1h' }));
  };
}

const BIG = { kind: 'ConfigMap', name: 'big' };

async function withValues(lab: TestLab, data: object): Promise<Tenant> {
  const tenant = await lab.tenant();
  await tenant.kube.create(CONFIG_MAPS, configMap(BIG.name, { namespace: tenant.namespace }, data), soon());
  return tenant;
}

export async function editRecord(tenant: Tenant, fields: object): Promise<void> {
  const secret = await tenant.read(SECRETS, `sh.helm.release.v1.${tenant.namespace}-r0.v1`);
  const record = JSON.parse(gunzipSync(Buffer.from(atob(secret.data.release), 'base64')).toString());
  const release = btoa(gzipSync(JSON.stringify({ ...record, ...fields })).toString('base64'));
  await tenant.kube.replace(SECRETS, { ...secret, data: { release } }, soon());
}

/** Installs a release, puts these fields into its record, and deletes its HelmRelease. */
async function deletedWith(tenant: Tenant, fields: object): Promise<Tenant[]> {
  await tenant.install('r0', { timeout: '1h' });
  await editRecord(tenant, fields);
  await tenant.kubectl(['delete', 'helmrelease/r0', '--wait=false']);
  return [tenant];
}

export async function readyForNoise(lab: TestLab): Promise<void> {
  const governing = new Governing(lab);
  await governing.install(argo);
  await governing.status('InForce', { [argo.type]: 'Governed' });
  await lab.product.admitting();
}

/** It is admitted because Argo CD's kind only warns. */
function application(releaseNames: string[]): Noise {
  return async (lab) => {
    const tenant = await lab.tenant();
    const sources = releaseNames.map((releaseName) => ({ chart: 'hello', helm: { releaseName } }));
    const destination = { name: 'in-cluster', namespace: tenant.namespace };
    await tenant.kube.create(argo, argo.object(`${tenant.namespace}/r0`, { destination, sources }), soon());
    return [tenant];
  };
}

export const NOISE = {
  'workloads that never come up': (lab) => creating(lab, 2, 6, () => ({ chartName: 'web', wait: true, timeout: '1h' })),

  'hooks that never end': endlessHooks(2, 6),

  'endless hooks in fifty namespaces': endlessHooks(50, 1),

  '180 releases at once': (lab) => creating(lab, 3, 60, () => ({})),

  'a template that allocates': rendering('allocates', '{{ repeat 2300000000 "x" }}', 3),

  'a template that loops': rendering('loops', '{{ range until 100000 }}{{ range until 100000 }}{{ end }}{{ end }}', 3),

  async 'archives that expand to 95 MB'(lab) {
    const archive = await chartArchive('expands', '1.0.0', { filler: Buffer.alloc(95_000_000) });
    for (let index = 0; index < 12; index += 1) lab.charts.add(`expands-${index}`, '1.0.0', archive);
    return creating(lab, 2, 6, (index) => ({ chartName: `expands-${index}` }));
  },

  async 'large values and a template that fails'(lab) {
    await lab.charts.publish('fails', { 'templates/fail.yaml': '{{ fail (toJson .Values | trunc 100000) }}' });
    const text = Array.from({ length: (0.8 * MIB) / 25 }, (_, index) => `key${index}: value-${index}`).join('\n');
    const tenant = await withValues(lab, { 'values.yaml': text });
    await tenant.create('r0', { chartName: 'fails', valuesFrom: Array(8).fill(BIG) });
    return [tenant];
  },

  'an error full of spaces': rendering('spaces', '{{ fail (cat "a" (repeat 300000 " ") "b") }}', 1),

  'names of 600 emoji': application(
    Array.from({ length: 12 }, (_, index) => `${'x'.repeat(index)}${'😀'.repeat(600)}`),
  ),

  '3,000 sources': application(Array.from({ length: 3000 }, (_, index) => `source-${index}`)),

  async 'a record with a null hook'(lab) {
    const tenant = await lab.tenant();
    await tenant.install('r0');
    await editRecord(tenant, { hooks: [null] });
    await tenant.patch('r0', { spec: { values: 'greeting: again' } });
    return [tenant];
  },

  async 'a record that lists a large object 2,500 times'(lab) {
    const tenant = await lab.tenant();
    const annotations = { 'helm-tenancy.dev/hand-over-to': 'x'.repeat(250_000) };
    await tenant.kube.create(CONFIG_MAPS, configMap('large', { namespace: tenant.namespace, annotations }), soon());
    return deletedWith(tenant, { manifest: `---\n${yaml(configMap('large'))}`.repeat(2500) });
  },

  async 'a record full of aliases'(lab) {
    const roleRef = Array.from({ length: 27 }, (_, index) => `k${index}: *a`).join(', ');
    const binding = (index: number) =>
      `---\n{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: b${index}}, ` +
      `x: &a ${'x'.repeat(100_000)}, roleRef: {${roleRef}}}\n`;
    return deletedWith(await lab.tenant(), { manifest: Array.from({ length: 330 }, (_, at) => binding(at)).join('') });
  },

  async 'an endless hook that only its record names'(lab) {
    const manifest = yaml({ ...endlessHook(''), metadata: { name: 'endless' } });
    const hooks = [{ name: 'endless', kind: 'Pod', path: 'hook.yaml', manifest, events: ['pre-delete'] }];
    return deletedWith(await lab.tenant(), { hooks });
  },

  async 'endless hooks with 7 MiB of values'(lab) {
    const tenant = await withValues(lab, { 'values.yaml': `# ${'x'.repeat(0.875 * MIB)}` });
    for (const [index, event] of ['pre-install', 'pre-İnstall'].entries()) {
      const pod = { ...endlessHook(event), metadata: { name: `r${index}`, ...hook(event) } };
      await lab.charts.publish(`heavy-${index}`, templates(pod));
      await tenant.create(`r${index}`, { chartName: `heavy-${index}`, timeout: '1h', valuesFrom: Array(8).fill(BIG) });
    }
    return [tenant];
  },

  async 'a values source with 60,000 keys, listed 32 times'(lab) {
    const keys = Object.fromEntries(Array.from({ length: 60_000 }, (_, index) => [`k${index}`, '']));
    const tenant = await withValues(lab, { ...keys, 'values.yaml': 'a: b' });
    for (let index = 0; index < 6; index += 1) await tenant.create(`r${index}`, { valuesFrom: Array(32).fill(BIG) });
    return [tenant];
  },

  async '25 records with 80,000 labels each'(lab) {
    const tenant = await lab.tenant();
    const many = Object.fromEntries(Array.from({ length: 80_000 }, (_, index) => [index.toString(36), '']));
    for (let index = 0; index < 25; index += 1) {
      const labels = { ...many, owner: 'helm', name: `by-hand-${index}`, version: '1', status: 'superseded' };
      const metadata = { namespace: tenant.namespace, name: `sh.helm.release.v1.by-hand-${index}.v1`, labels };
      const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { ...metadata, uid: crypto.randomUUID() } };
      // The API server takes seconds over the managedFields of each, which is not the noise that is meant.
      await lab.cluster.store(`secrets/${metadata.namespace}/${metadata.name}`, secret);
    }
    const { stdout } = await tenant.kubectl(['get', 'secrets', '--selector=owner=helm', '--no-headers']);
    if (stdout.split('\n').length !== 25) throw new Error('the API server does not serve the records');
    await tenant.create('r0');
    return [tenant];
  },

  async 'a repository that drips'(lab) {
    const repository = await lab.repository();
    repository.intercept = (_, response) => {
      const drip = setInterval(() => response.write(`# ${'x'.repeat(2000)}\n`), 100);
      response.once('close', () => clearInterval(drip));
      return true;
    };
    return creating(lab, 1, 6, () => ({ repoUrl: repository.url }));
  },
} satisfies Record<string, Noise>;
