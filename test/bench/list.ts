import { randomBytes } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { NAMESPACES, SECRETS, VOLUME_CLAIMS } from '../../src/api/built-in.ts';
import { HELM_RELEASES } from '../../src/api/helm-release.ts';
import { RELEASE_SUMMARIES } from '../../src/api/release-summary.ts';
import { configMap, volumeClaim } from '../e2e/objects.ts';
import { command } from '../lab/command.ts';
import { flux, ours } from '../lab/governed.ts';
import { soon } from '../lab/tenant.ts';
import type { TestLab } from '../lab/test-lab.ts';
import { ROOT } from '../lab/tools.ts';
import { inParallel, median, report, timed } from './figures.ts';

const RELEASES = 10_000;
const NAMESPACE_COUNT = 200;
const REVISIONS = 3;
const OBJECTS = 10;

/**
 * `list -A` over 10,000 releases: half are ours, a quarter Flux's and a quarter made by hand, and one in five has a
 * volume claim. They are stored directly in a bare lab, since so many installs would take hours.
 */
export async function benchList(lab: TestLab): Promise<void> {
  const { cluster } = lab;
  const { admin } = cluster;
  await cluster.kubectl(['apply', `--kustomize=${ROOT}/manifests/crds`]);
  await cluster.kubectl(['apply', '--filename=-'], flux.crd());
  await cluster.kubectl(['wait', '--for=condition=Established', 'crd', '--all']);
  await inParallel(NAMESPACE_COUNT, 8, (n) => admin.create(NAMESPACES, { metadata: { name: `team-${n}` } }, soon()));
  await inParallel(RELEASES, 8, (index) => store(lab, index));

  const measure = async (what: string): Promise<void> => {
    const samples: number[] = [];
    for (let round = 0; round < 5; round += 1) {
      let output = '';
      samples.push(await timed(async () => (output = (await command(lab, ['list', '-A'])).stdout)));
      const counts = [/ web +1\.2\.3 .* Deployed /g, / yes$/gm].map((it) => output.match(it)?.length);
      if (counts.join() !== [RELEASES, RELEASES / 5].join()) throw new Error(`it listed ${counts.join(' and ')}`);
    }
    report(`list -A of ${RELEASES} releases, ${what}, seconds`, {
      p50: median(samples) / 1000,
      slowest: Math.max(...samples) / 1000,
    });
  };
  await measure('with their summaries');
  await cluster.kubectl(['delete', 'crd', `${RELEASE_SUMMARIES.plural}.${RELEASE_SUMMARIES.group}`]);
  await measure('with no summary, as on the first day');
}

async function store({ cluster: { admin } }: TestLab, index: number): Promise<void> {
  const [namespace, name] = [`team-${index % NAMESPACE_COUNT}`, `release-${index}`];
  const metadata = { namespace, name };
  const tool = (['ours', 'ours', 'flux', 'helm'] as const)[Math.floor(index / NAMESPACE_COUNT) % 4];
  const ready = {
    type: 'Ready',
    status: 'True',
    reason: 'Deployed',
    message: 'It is deployed.',
    lastTransitionTime: new Date().toISOString(),
  };
  if (tool === 'ours') {
    const spec = { chartName: 'web', releaseName: name, values: 'replicas: 2\n'.repeat(20) };
    await admin.create(HELM_RELEASES, ours.object(`${namespace}/${name}`, spec), soon());
    const value = { releaseName: name, revision: REVISIONS, chartVersion: '1.2.3', conditions: [ready] };
    await admin.patch(
      HELM_RELEASES,
      { ...metadata, subresource: 'status' },
      [{ op: 'add', path: '/status', value }],
      soon(),
    );
  } else if (tool === 'flux') {
    const status = { conditions: [ready], history: [{ chartName: 'web', chartVersion: '1.2.3' }] };
    await admin.create(flux, { ...flux.object(`${namespace}/${name}`), status }, soon());
  }

  const objects = Array.from({ length: OBJECTS }, (_, n) => ({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    namespace,
    name: `${name}-${n}`,
  }));
  const manifest = objects.map((it) => JSON.stringify(configMap(it.name))).join('\n---\n');
  const chart = {
    metadata: { name: 'web', version: '1.2.3' },
    templates: [{ data: randomBytes(2000).toString('base64') }],
  };
  const release = btoa(gzipSync(JSON.stringify({ ...metadata, chart, manifest })).toString('base64'));
  for (let version = 1; version <= REVISIONS; version += 1) {
    const labels = {
      owner: 'helm',
      name,
      version: `${version}`,
      status: version === REVISIONS ? 'deployed' : 'superseded',
    };
    await admin.create(
      SECRETS,
      { metadata: { namespace, name: `sh.helm.release.v1.${name}.v${version}`, labels }, data: { release } },
      soon(),
    );
  }
  const deployed = { number: REVISIONS, chart: 'web', chartVersion: '1.2.3', objects };
  await admin.create(RELEASE_SUMMARIES, { metadata, spec: { storageNamespace: namespace, deployed } }, soon());
  const annotations = { 'meta.helm.sh/release-name': name, 'meta.helm.sh/release-namespace': namespace };
  if (index % 5 === 0) await admin.create(VOLUME_CLAIMS, volumeClaim(name, { namespace, annotations }), soon());
}
