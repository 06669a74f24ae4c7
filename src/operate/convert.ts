import { SECRETS, STATEFUL_SETS } from '../api/built-in.ts';
import { findCondition, HELM_RELEASES, type HelmRelease } from '../api/helm-release.ts';
import { ignoring, messageOf } from '../kube/errors.ts';
import { withHelmOwnership } from '../manifest/ownership.ts';
import { refOf } from '../manifest/refs.ts';
import { listAt, valueAt } from '../naming/field-values.ts';
import { effectiveReleaseName, releaseNameProblem } from '../naming/release-name.ts';
import { type Conversion, planConversion } from './convert/plan.ts';
import type { ReadTiller, TillerRecord } from './convert/tiller-records.ts';
import { type HelmSession, withRelease } from './helm-session.ts';
import { installationNamespace, type Session } from './session.ts';

export interface Converting {
  readTiller: ReadTiller;
  /** Default: every namespace. */
  only?: string;
  dryRun?: boolean;
  deleteTillerRecords?: boolean;
}

export interface Converted {
  namespace: string;
  name: string;
  releaseName: string;
  outcome: 'converted' | 'already converted' | 'not in Tiller' | 'failed';
  /** How many were written, or would be. */
  revisions: number;
  tillerRecordsDeleted: number;
  error?: string;
}

/** One release's failure stops no other. */
export async function* convert(job: Converting, session: HelmSession): AsyncGenerator<Converted> {
  const { kube, signal, warn } = session;
  if (await runsOnTiller(session)) {
    if (job.deleteTillerRecords)
      throw new Error(
        'the reconciler still runs on Tiller, and would install again what has no record there. Switch it to Helm first',
      );
    warn(
      'the reconciler still runs on Tiller. Stop it and run this again before you switch, or what it deploys meanwhile is left behind.',
    );
  }
  for (const object of await kube.list<HelmRelease>(HELM_RELEASES, { namespace: job.only }, signal)) {
    const { namespace, name } = object.metadata;
    const about = {
      namespace,
      name,
      releaseName: effectiveReleaseName(object).name,
      revisions: 0,
      tillerRecordsDeleted: 0,
    };
    // The name's holder gets its own turn.
    if (findCondition(object.status, 'Ready')?.reason === 'Conflict') continue;
    try {
      yield { ...about, ...(await convertOne(object, about.releaseName, job, session)) };
    } catch (error) {
      yield { ...about, outcome: 'failed', error: messageOf(error) };
    }
  }
}

async function convertOne(
  object: HelmRelease,
  releaseName: string,
  job: Converting,
  session: HelmSession,
): Promise<Pick<Converted, 'outcome'> & Partial<Converted>> {
  const problem = releaseNameProblem(releaseName);
  if (problem !== undefined) throw new Error(`its release name is not valid: ${problem}`);
  const all = (await job.readTiller(releaseName)).sort((a, b) => b.release.version - a.release.version);
  // `helm install --replace` moves a name to another namespace, history and all.
  const records = all.filter(({ release }) => release.namespace === object.metadata.namespace);
  const [latest, ...older] = records.map(({ release }) => release);
  if (latest === undefined || latest !== all[0]?.release) return { outcome: 'not in Tiller' };

  const plan = await withRelease(object, session, (release) => planConversion([latest, ...older], release, session));
  if (!job.dryRun && plan.records.length > 0) await write(plan, latest, session);
  const doomed = job.deleteTillerRecords ? records : [];
  if (!job.dryRun) await deleteRecords(doomed, session);
  const outcome = plan.records.length > 0 ? 'converted' : 'already converted';
  return { outcome, revisions: plan.records.length, tillerRecordsDeleted: doomed.length };
}

/** Marks first and the newest record next, so that after a crash Helm sees either no release or one that is whole enough. */
async function write(
  { objects, records }: Conversion,
  release: { name: string; namespace: string },
  session: Session,
): Promise<void> {
  const { kube, signal } = session;
  for (const { resource, live } of objects) {
    const ref = refOf(live);
    // Of the object's own metadata alone. A change to a pod template would restart its pods.
    const { metadata } = withHelmOwnership({ ...live, metadata: { name: ref.name, uid: live.metadata.uid } }, release);
    await kube.mergePatch(resource, ref, { metadata }, signal).catch(ignoring(404));
  }
  for (const record of records)
    await (record.metadata.resourceVersion
      ? kube.replace(SECRETS, record, signal)
      : kube.create(SECRETS, record, signal));
}

/** Oldest first, so that an interruption leaves the revision that says whose release this is. */
async function deleteRecords(records: TillerRecord[], { kube, signal }: Session): Promise<void> {
  for (const { resource, metadata } of records.toReversed().flatMap(({ stored }) => stored ?? []))
    await kube.delete(resource, metadata, signal).catch(ignoring(404));
}

async function runsOnTiller(session: Session): Promise<boolean> {
  const selection = {
    namespace: await installationNamespace(session),
    labelSelector: 'app.kubernetes.io/name=helm-tenancy',
  };
  const running = (await session.kube.list(STATEFUL_SETS, selection, session.signal)).filter(
    (it) => valueAt(it, 'spec', 'replicas') !== 0,
  );
  const containers = running.flatMap((it) => listAt(it, 'spec', 'template', 'spec', 'containers'));
  return containers.some((it) => listAt(it, 'args').includes('--engine=tiller'));
}

export function describeConverted(it: Converted, { dryRun }: Pick<Converting, 'dryRun'>): string {
  const [converted, deleted] = dryRun ? ['would convert', 'would delete'] : ['converted', 'deleted'];
  const outcomes = {
    converted: `${converted} ${it.revisions} revision${it.revisions === 1 ? '' : 's'}`,
    'already converted': 'already converted',
    'not in Tiller': 'not in Tiller',
    failed: `NOT converted: ${it.error}`,
  };
  const cleanup = it.tillerRecordsDeleted > 0 ? `; ${deleted} ${it.tillerRecordsDeleted} of Tiller's records` : '';
  return `${it.namespace}/${it.name} (release ${it.releaseName}): ${outcomes[it.outcome]}${cleanup}`;
}
