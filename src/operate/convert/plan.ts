import { SECRETS } from '../../api/built-in.ts';
import { findCondition, type HelmRelease } from '../../api/helm-release.ts';
import type { KubeObject, Resource } from '../../api/object.ts';
import { mapConcurrently } from '../../async/map-concurrently.ts';
import { yamlReader } from '../../engines/helm/yaml-reader.ts';
import { INPUTS_KEY } from '../../engines/notes.ts';
import { begunAt, manifestsOf, revisionOf } from '../../engines/tiller/revision.ts';
import type { ObjectToWrite } from '../../kube/client.ts';
import type { Secret } from '../../kube/secret-data.ts';
import { readObjects } from '../../manifest/objects.ts';
import { describeAll, without } from '../../manifest/refs.ts';
import { valueAt } from '../../naming/field-values.ts';
import { markIn, sameMark } from '../../naming/owner-mark.ts';
import { standings } from '../../plan/ownership.ts';
import { desiredOf } from '../../releases/desired.ts';
import type { OpenedRelease } from '../../releases/release.ts';
import type { Release as TillerRelease } from '../../tiller/messages.ts';
import type { Session } from '../session.ts';
import { deployedAt, helmSecret } from './helm-record.ts';

/** What is still to be written for one release. `records` is empty once it is converted. */
export interface Conversion {
  /** Newest first. One with a resourceVersion replaces what an earlier run wrote. */
  records: ObjectToWrite[];
  /** Its live objects, which get Helm's marks. */
  objects: { resource: Resource; live: KubeObject }[];
}

const NOTHING: Conversion = { records: [], objects: [] };

/** Throws, with the reason, for a release that cannot be converted as it is. `history` is Tiller's, newest first. */
export async function planConversion(
  history: [TillerRelease, ...TillerRelease[]],
  opened: OpenedRelease,
  session: Session,
): Promise<Conversion> {
  const [latest] = history;
  const readYaml = yamlReader(opened.helm, opened.deployer.signal);
  const existing = await helmRecords(history, opened);
  if (existing === 'moved on') return NOTHING;
  checkConvertible(history, opened);

  const firstDeployedAt = Math.min(...history.map(begunAt));
  const records: ObjectToWrite[] = [];
  for (const release of history) {
    const isLatest = release === latest;
    const inputs =
      release.chart.metadata.annotations[INPUTS_KEY] ?? (isLatest ? await inputsIfReady(latest, opened) : undefined);
    const draft = await helmSecret(
      release,
      { owner: opened.request.owner.mark, inputs, isLatest, firstDeployedAt },
      readYaml,
    );
    const { resourceVersion, labels } = existing.get(release.version)?.metadata ?? {};
    if (labels?.['status'] !== draft.metadata.labels?.['status'])
      records.push({ ...draft, metadata: { ...draft.metadata, resourceVersion } });
  }
  return { records, objects: await objectsToMark(latest, opened, session) };
}

/** What an earlier run wrote, by revision, unless Helm has made revisions of its own since. */
async function helmRecords(
  history: [TillerRelease, ...TillerRelease[]],
  { deployer, request }: OpenedRelease,
): Promise<Map<number, Secret> | 'moved on'> {
  const { release, mark } = request.owner;
  const selection = { namespace: deployer.namespace, labelSelector: `owner=helm,name=${release.name}` };
  const secrets = await deployer.kube.list<Secret>(SECRETS, selection, deployer.signal);
  if (secrets.some(({ metadata }) => !sameMark(markIn(metadata.labels), mark)))
    throw new Error("Helm already has a release of this name there, which is not marked as this object's");
  if (secrets.some((secret) => deployedAt(secret) > begunAt(history[0]))) return 'moved on';
  const byRevision = new Map(secrets.map((secret) => [Number(secret.metadata.labels?.['version']), secret]));
  const differs = (it: TillerRelease): boolean => {
    const secret = byRevision.get(it.version);
    return secret !== undefined && deployedAt(secret) !== begunAt(it);
  };
  if (history.some(differs) || byRevision.keys().some((number) => number > history[0].version))
    throw new Error(
      `Helm's history of it is older than Tiller's, and differs. Delete the Secrets labelled ${selection.labelSelector}`,
    );
  return byRevision;
}

function checkConvertible(history: [TillerRelease, ...TillerRelease[]], { request }: OpenedRelease): void {
  const [{ version, info }] = history;
  // helm-crd marked nothing. Its revisions are the object's once the reconciler has reported them as that.
  const mark = history.map(({ chart }) => markIn(chart.metadata.annotations)).find(Boolean);
  if (mark === undefined ? request.object.status?.revision !== version : !sameMark(mark, request.owner.mark))
    throw new Error("Tiller's release of this name is not this object's, or has not been taken over yet");
  if (info.status.code !== 'DEPLOYED')
    throw new Error(`its newest revision is ${info.status.code}. Let it finish, or mend it, under Tiller first`);
}

/** For one of helm-crd's revisions. With the spec's digest, the Helm engine finds nothing to upgrade. */
async function inputsIfReady({ version }: TillerRelease, opened: OpenedRelease): Promise<string | undefined> {
  const { object } = opened.request;
  return isReadyAt(object, version) ? (await desiredOf(opened)).inputs : undefined;
}

function isReadyAt({ metadata, status }: HelmRelease, revision: number): boolean {
  const ready = findCondition(status, 'Ready');
  return ready?.status === 'True' && ready.observedGeneration === metadata.generation && status?.revision === revision;
}

async function objectsToMark(
  latest: TillerRelease,
  { deployer, request, helm }: OpenedRelease,
  { warn }: Session,
): Promise<Conversion['objects']> {
  const { owner } = request;
  const rendered = await readObjects(manifestsOf(latest).manifest, yamlReader(helm, deployer.signal));
  const { objects } = await deployer.locate({ objects: rendered, hooks: [] });
  const selecting = objects.filter(({ object }) =>
    JSON.stringify(valueAt(object, 'spec', 'selector') ?? '').includes('"Tiller"'),
  );
  if (selecting.length > 0)
    warn(
      `the selector of ${describeAll(selecting)} holds "Tiller". If that is .Release.Service, the next upgrade changes it to "Helm", which a workload refuses.`,
    );

  const found = await mapConcurrently(objects, async ({ ref, resource }) => ({
    ref,
    resource,
    live: await deployer.read(ref),
  }));
  const present = found.flatMap(({ ref, resource, live }) => (resource && live ? [{ ref, resource, live }] : []));
  const revision = revisionOf(latest, true, () => true);
  const standingOf = standings({ owner, earlier: [{ objects, hooks: [], revision, deployedAt: begunAt(latest) }] });
  const foreign = present.filter(({ live }) => standingOf(live) !== 'ours');
  if (foreign.length > 0)
    warn(`${describeAll(foreign)} is not marked as release ${owner.release.name}'s, and was left so.`);
  return without(present, foreign);
}
