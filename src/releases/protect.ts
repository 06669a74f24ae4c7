import { SECRETS, VOLUME_CLAIMS } from '../api/built-in.ts';
import { specField } from '../api/helm-release.ts';
import { type KubeObject, typeMetaOf } from '../api/object.ts';
import { mapConcurrently } from '../async/map-concurrently.ts';
import type { Deployer } from '../deployer/deployer.ts';
import type { ReleaseRequest } from '../deployer/request.ts';
import { forbiddenToRead } from '../deployer/rights.ts';
import { search } from '../deployer/search.ts';
import { ignoring } from '../kube/errors.ts';
import { claimPrefixesOf, isClaimOf } from '../manifest/data.ts';
import { isStatefulSet } from '../manifest/kinds.ts';
import { isOurs, PROTECTED_LABEL } from '../manifest/ownership.ts';
import { distinctRefs, refsOf } from '../manifest/refs.ts';
import { releaseNameProblem } from '../naming/release-name.ts';
import { standings } from '../plan/ownership.ts';
import type { Revision } from '../plan/revision.ts';
import { bearsMark } from './decide/state.ts';
import { historyOf, liveRevisions, type OpenedRelease, type Pass } from './release.ts';
import { publicMessageOf } from './report/compose.ts';
import { asFailure } from './report/failures.ts';

// spec.protect is a label, which an admission policy enforces. It is patched onto what is live and never rendered, so
// it makes no revision and reaches no pod template. The records get it first and lose it last, and the newest has its
// own uid as the value only once every object is labelled. So they always show whether work is left.

const UNFINISHED = 'unfinished';
/** On a StatefulSet's claim, which has no mark of Helm's to say whose it is. */
const PROTECTED_BY = 'helm-tenancy.dev/protected-by';

/**
 * Puts the label on, or takes it off. A failure becomes an Event and resolves to false, because it must neither hide
 * how the release itself fared nor hold up a delete.
 */
export async function keepProtection(wanted: boolean, pass: Pass): Promise<boolean> {
  if (releaseNameProblem(pass.request.owner.release.name) !== undefined) return true;
  const failure = await (wanted ? protect(pass) : unprotect(pass)).catch(asFailure('ApplyFailed'));
  if (failure === undefined) return true;
  await pass.reporter.warn(
    'ProtectionFailed',
    `Could not ${wanted ? 'apply' : 'lift'} spec.protect: ${publicMessageOf(failure)}`,
  );
  return false;
}

/** The label would stop an engine that acts under its own name too, so there it goes only on claims, which always stay. */
function isCovered({ kind }: KubeObject, { engine }: OpenedRelease): boolean {
  return !engine.bypassesRbac || kind === VOLUME_CLAIMS.kind;
}

async function protect(pass: Pass): Promise<void> {
  const history = await historyOf(pass).catch(ignoring(403));
  if (history === undefined || !bearsMark(history, pass.request.owner.mark)) return;
  if (pass.engine.bypassesRbac) return protectObjects(await ownObjects(history, pass), pass);
  const records = await recordsOf(pass);
  const newest = records.find(({ metadata }) => metadata.labels?.['version'] === String(history[0]?.number));
  if (newest === undefined || isProtected(newest)) return;
  for (const record of records.filter(({ metadata }) => metadata.labels?.[PROTECTED_LABEL] === undefined))
    await label(record, UNFINISHED, pass.deployer);
  await protectObjects(await ownObjects(history, pass), pass);
  // A revision that is under way has objects yet to come.
  if (history[0]?.status !== 'pending') await label(newest, newest.metadata.uid, pass.deployer);
}

/** Labels those of the release's objects that lack it, and the claims of its StatefulSets. */
export async function protectObjects(objects: KubeObject[], release: OpenedRelease): Promise<void> {
  const { deployer, request } = release;
  const { kube, signal } = deployer;
  for (const live of objects.filter((it) => isCovered(it, release) && !isProtected(it)))
    await label(live, live.metadata.uid, deployer);
  for (const set of objects.filter((it) => isStatefulSet(it) && claimPrefixesOf(it).length > 0)) {
    const selection = { namespace: set.metadata.namespace, metadataOnly: true };
    const claims = (await kube.list(VOLUME_CLAIMS, selection, signal).catch(ignoring(403))) ?? [];
    for (const claim of claims.filter((it) => isClaimOf(set, it.metadata) && !isProtected(it)))
      await label({ ...claim, ...typeMetaOf(VOLUME_CLAIMS) }, claim.metadata.uid, deployer, idOf(request));
  }
}

async function unprotect(pass: Pass): Promise<void> {
  const { deployer, request } = pass;
  // A suspended object may never have had a deployer, and a namespace that is being deleted loses it.
  if (!(await mayHaveLabels(pass).catch(ignoring(403)))) return;
  const history = await historyOf(pass).catch(ignoring(403));
  if (history === undefined || !bearsMark(history, request.owner.mark)) return;
  const listed = await ownObjects(history, pass);
  // What an upgrade has left behind, and a StatefulSet's claims, are in no record.
  const namespaces = new Set([deployer.namespace, ...listed.map(({ metadata }) => metadata.namespace)]);
  const found = await Promise.all([...namespaces].map((namespace) => search(namespace, PROTECTED_LABEL, deployer)));
  const others = found.flat().filter((it) => isMarkedBy(request, it) && it.metadata.labels?.['owner'] !== 'helm');
  for (const live of [...listed, ...others, ...(await recordsOf(pass))]) await label(live, undefined, deployer);
}

/** Helm's records tell. Tiller's cannot be labelled, so there the claims themselves have to. */
async function mayHaveLabels({ engine, deployer, request }: OpenedRelease): Promise<boolean> {
  if (!engine.bypassesRbac) return (engine.lastHistory?.() ?? (await engine.history())).some((it) => it.protected);
  const lists = await mapConcurrently(
    [deployer.namespace, ...(specField(request.object, 'targetNamespaces') ?? [])],
    (namespace) =>
      deployer.kube
        .list(VOLUME_CLAIMS, { namespace, labelSelector: PROTECTED_LABEL, metadataOnly: true }, deployer.signal)
        .catch(ignoring(403)),
  );
  return lists.some((claims) => claims?.some((it) => isMarkedBy(request, it)));
}

function isMarkedBy(request: ReleaseRequest, live: KubeObject): boolean {
  return isOurs(live, request.owner) || live.metadata.annotations?.[PROTECTED_BY] === idOf(request);
}

/** One page is more than `historyLimit` keeps, and a tenant can make any number. */
async function recordsOf({ request, deployer }: OpenedRelease): Promise<KubeObject[]> {
  const selection = {
    namespace: deployer.namespace,
    labelSelector: `owner=helm,name=${request.owner.release.name}`,
    metadataOnly: true,
  };
  const records = await deployer.kube.firstPage(SECRETS, selection, deployer.signal);
  return records.map(({ metadata }) => ({ ...typeMetaOf(SECRETS), metadata }));
}

async function ownObjects(history: Revision[], release: OpenedRelease): Promise<KubeObject[]> {
  const { deployer, request } = release;
  const earlier = await liveRevisions(history, release);
  const refs = distinctRefs(refsOf(earlier.flatMap(({ objects }) => objects)));
  const found = await mapConcurrently(refs, (ref) => deployer.look(ref));
  const unreadable = refs.filter((_, index) => found[index] === 'forbidden').map((ref) => ({ ref }));
  if (unreadable.length > 0) throw await forbiddenToRead(unreadable, 'No label was changed.', deployer);
  const standingOf = standings({ owner: request.owner, earlier });
  return found.filter((it) => typeof it === 'object').filter((live) => standingOf(live) === 'ours');
}

function isProtected({ metadata }: KubeObject): boolean {
  return metadata.labels?.[PROTECTED_LABEL] === metadata.uid;
}

function idOf({ owner: { release } }: ReleaseRequest): string {
  return `${release.namespace}/${release.name}`;
}

function label(live: KubeObject, value: string | undefined, deployer: Deployer, by?: string): Promise<void> {
  return deployer.mark(live, {
    labels: { [PROTECTED_LABEL]: value ?? null },
    annotations: { [PROTECTED_BY]: by ?? null },
  });
}
