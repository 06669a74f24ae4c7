import { claimStatusOf, RELEASE_CLAIMS, type ReleaseClaim } from '../api/release-claim.ts';
import { partiesOf } from '../claims/claim.ts';
import { heldSince } from '../claims/holder-labels.ts';
import { hasCode, ignoring, isDeniedByRbac } from '../kube/errors.ts';
import { visitWidest } from '../kube/visible.ts';
import { keysToClaim } from '../naming/governed-kind.ts';
import { describeHolder, holderId } from '../naming/holder.ts';
import { CLUSTER_WIDE, describeScope, type Key, sameKey } from '../naming/key.ts';
import { quote } from '../naming/quote.ts';
import { releaseNameProblem } from '../naming/release-name.ts';
import { type LatestRecord, ownersAmong, RECORD_SOURCES, StoredReleases } from '../records/stored-releases.ts';
import { draftHelmRelease, refusalOf, type Session } from './session.ts';
import { governedObjects, type Survey } from './survey.ts';

export interface Holding extends Key {
  holder: string;
  state: string;
  since?: string;
  successor?: string;
  predecessor?: string;
  /** The other stored objects that use the name, as far as the user may list them. */
  rivals: string[];
  rivalCount: number;
}

/** A release that Helm stores, and that no object owns. */
export interface MadeByHand {
  namespace: string;
  revision: number;
  status: string;
}

export type Who = { releaseName: string; byHand: MadeByHand[] } & ({ claims: Holding[] } | Admission);

/** For a user who may not read claims: what admission says to a new HelmRelease of that name. */
interface Admission {
  available: boolean;
  refusal?: string;
}

export async function who(releaseName: string, survey: Survey): Promise<Who> {
  const [claims, records] = await Promise.all([
    claimsOn(releaseName, survey).catch(ignoring(403)),
    recordsOf(releaseName, survey),
  ]);
  // A claim only counts its rivals, and says nothing of a release that was made by hand.
  const needsObjects = records.length > 0 || claims?.some(({ spec }) => spec.rivals);
  const objects = needsObjects ? await governedObjects(survey) : [];
  const ownerOf = ownersAmong(objects.map(({ kind, object }) => ({ kind, releases: kind.releasesOf(object) })));
  const byHand = records
    .filter((record) => !ownerOf(record))
    .map(({ namespace, version, status }) => ({ namespace, revision: version, status }));
  if (claims === undefined) return { releaseName, byHand, ...(await askAdmission(releaseName, survey)) };

  const holdings = claims.map((claim): Holding => {
    const { spec } = claim;
    const { cluster, scope, holder, successor, predecessor, rivals: rivalCount = 0 } = spec;
    const rivals = objects
      .filter(({ kind, object }) => keysToClaim(kind, object, true).some((key) => sameKey(key, spec)))
      .map(({ kind, object }) => holderId(kind, object.metadata))
      .filter((id) => !partiesOf(spec).includes(id));
    const state = { ...claimStatusOf(spec), since: heldSince(claim) };
    return { releaseName, cluster, scope, holder, ...state, successor, predecessor, rivals, rivalCount };
  });
  return { releaseName, byHand, claims: holdings };
}

async function recordsOf(releaseName: string, survey: Survey): Promise<LatestRecord[]> {
  const stored = new StoredReleases();
  // Helm stores no other name, and one of those could read as more than a name in a selector.
  if (releaseNameProblem(releaseName) !== undefined) return [];
  for (const source of RECORD_SOURCES.filter(({ store }) => store === 'Helm')) {
    const labelSelector = `${source.labelSelector},name=${releaseName}`;
    await visitWidest(
      survey,
      source.resource,
      { namespace: survey.within, labelSelector, metadataOnly: true, cached: true },
      (records) => {
        for (const { metadata } of records) stored.add(source, metadata);
      },
    ).catch(ignoring(403));
  }
  return stored.installed;
}

/** A claim's name is a hash of its whole key, so those of one release name can only be found by reading them all. */
async function claimsOn(releaseName: string, { kube, signal }: Session): Promise<ReleaseClaim[]> {
  const found: ReleaseClaim[] = [];
  try {
    for await (const { items } of kube.pages<ReleaseClaim>(RELEASE_CLAIMS, {}, signal))
      found.push(...items.filter(({ spec }) => spec.releaseName === releaseName));
  } catch (error) {
    throw hasCode(error, 404) ? new Error('helm-tenancy is not installed in this cluster') : error;
  }
  return found;
}

async function askAdmission(releaseName: string, session: Session): Promise<Admission> {
  const probe = draftHelmRelease(
    { namespace: session.namespace, generateName: 'who-' },
    { chartName: 'who', releaseName },
  );
  const refusal = await refusalOf(probe, session);
  if (isDeniedByRbac(refusal ?? ''))
    throw new Error(
      `you may neither list ReleaseClaims nor create HelmReleases in ${session.namespace}. Pass -n with a namespace of yours`,
    );
  return {
    available: refusal === undefined,
    refusal: refusal?.replace(/^admission webhook .*? denied the request: /, ''),
  };
}

export function describeWho(answer: Who): string {
  const name = quote(answer.releaseName);
  const byHand = answer.byHand.map(({ namespace, revision, status }) =>
    block(`${name} in namespace ${namespace}`, [
      ['Holder', 'a Helm release that no object owns'],
      ['State', `${status}, at revision ${revision}`],
      ['To adopt', `helm-tenancy adopt ${answer.releaseName} -n ${namespace}`],
    ]),
  );
  if ('claims' in answer)
    return [...answer.claims.map(describeHolding), ...byHand].join('\n\n') || `Nobody holds ${name}.`;
  // The rest of such a refusal is advice for someone who wants the name, and would have them delete its holder.
  const holder = answer.refusal?.replace(
    /^release name (".*?") \(.*?\)(.*? is held by .*?\.) .*/s,
    'Release name $1$2',
  );
  return [...byHand, holder ?? `A new HelmRelease of yours would be admitted with the name ${name}.`].join('\n\n');
}

function block(title: string, rows: (string | false | undefined)[][]): string {
  const lines = rows.filter(([, value]) => value).map(([label, value]) => `  ${`${label}:`.padEnd(12)}${value}`);
  return [title, ...lines].join('\n');
}

function describeHolding(holding: Holding): string {
  const { releaseName, scope, holder, state, since, successor, predecessor, rivals, rivalCount } = holding;
  const unnamed = rivalCount - rivals.length;
  const title = `${quote(releaseName)}${scope === CLUSTER_WIDE ? ' in every namespace' : ''}${describeScope(holding)}`;
  return block(title, [
    ['Holder', describeHolder(holder)],
    ['State', state],
    ['Since', since],
    ['Taken from', predecessor && describeHolder(predecessor)],
    ['Going to', successor && describeHolder(successor)],
    ...rivals.map((rival) => ['Wanted by', describeHolder(rival)]),
    ['Wanted by', unnamed > 0 && `${unnamed} that could not be named`],
  ]);
}
