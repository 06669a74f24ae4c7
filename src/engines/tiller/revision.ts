import { type Hook, hookOf, type Manifest } from '../../manifest/hooks.ts';
import { objectsIn, parseManifest, type ReadYaml } from '../../manifest/objects.ts';
import type { Rendered } from '../../manifest/refs.ts';
import { markIn } from '../../naming/owner-mark.ts';
import type { Revision } from '../../plan/revision.ts';
import type { Code, Release } from '../../tiller/messages.ts';
import { INPUTS_KEY, PIN_KEY } from '../notes.ts';
import { isInert, withoutImpossible } from './inert-revision.ts';
import { type Misreadings, misreadingsOf } from './misreadings.ts';

/** In a revision's chart annotations: for how many seconds its hooks and waiting can keep Tiller busy. */
export const BUSY_KEY = 'helm-tenancy.dev/busy-seconds';

/** In a revision's chart annotations: `true` for an attempt at the first install, which may follow others. */
export const INSTALL_KEY = 'helm-tenancy.dev/install';

const STATUSES: Record<Code, Revision['status']> = {
  DEPLOYED: 'deployed',
  SUPERSEDED: 'superseded',
  UNKNOWN: 'failed',
  FAILED: 'failed',
  DELETING: 'uninstalled',
  DELETED: 'uninstalled',
  PENDING_INSTALL: 'pending',
  PENDING_UPGRADE: 'pending',
  PENDING_ROLLBACK: 'pending',
};

/** In milliseconds, by Tiller's clock. */
export function begunAt({ info: { lastDeployed } }: Release): number {
  return lastDeployed.seconds * 1000 + Math.floor(lastDeployed.nanos / 1e6);
}

export function deployedIn(history: Release[]): Release | undefined {
  return history.find(({ info }) => info.status.code === 'DEPLOYED');
}

/** A rollback that fails leaves no revision deployed. Only the descriptions then tell which was the last to succeed. */
export function supersededByFailure(history: Release[]): Release | undefined {
  const ended = history.find((it) => !isPending(it) && /^(\w+ complete$|Rollback to )/.test(it.info.description));
  const isRemoval = ended?.info.description === 'Deletion complete';
  return ended?.info.status.code === 'SUPERSEDED' && !isRemoval && !deployedIn(history) ? ended : undefined;
}

export function isPending({ info }: Release): boolean {
  return STATUSES[info.status.code] === 'pending';
}

/** Tiller takes no revision on top of such a newest one, so it cannot be followed by a tombstone. */
export function isStuck(latest: Release): boolean {
  return !['DEPLOYED', 'FAILED', 'DELETED'].includes(latest.info.status.code) && !isInert(latest, 'tombstone');
}

/** `isOver` says whether a pending revision has been given up. Tiller cannot record that, so it only reads as failed. */
export function revisionOf(release: Release, isLatest: boolean, isOver: (release: Release) => boolean): Revision {
  const { name, version, annotations } = release.chart.metadata;
  const owner = markIn(annotations);
  let status = STATUSES[release.info.status.code];
  if (status === 'pending' && isOver(release)) status = 'failed';
  // An install marks the failed revision before it as superseded first, and then may not get its own recorded.
  if (status === 'superseded' && isLatest) status = 'failed';
  if (status === 'failed' && isInert(release, 'tombstone')) status = 'uninstalled';
  return {
    number: release.version,
    status,
    namespace: release.namespace,
    owner,
    inputs: annotations[INPUTS_KEY],
    pin: annotations[PIN_KEY],
    isInstall: owner !== undefined && (annotations[INSTALL_KEY] === 'true' || release.version === 1),
    stuck: isLatest && isStuck(release),
    legacy: owner
      ? undefined
      : { chartName: name, chartVersion: version, values: release.config?.raw ?? '', deployedAt: begunAt(release) },
  };
}

export function manifestsOf({ chart, manifest, hooks, info }: Release): Pick<Release, 'manifest' | 'hooks'> {
  // Someone else's `helm delete` is done with its objects. Whatever has their names now is not this release's.
  const isSpent = info.status.code === 'DELETED' && markIn(chart.metadata.annotations) === undefined;
  return isSpent ? { manifest: '', hooks: [] } : { manifest: withoutImpossible(manifest), hooks };
}

/** Its objects and hooks, and where Tiller would read their text otherwise. */
export async function parseRelease(
  texts: Pick<Release, 'manifest' | 'hooks'>,
  readYaml: ReadYaml,
): Promise<{ manifest: Manifest<Rendered>; misreadings: Misreadings }> {
  const documents = await parseManifest(texts.manifest, readYaml);
  const objects = objectsIn(documents);
  const hooks: Hook<Rendered>[] = [];
  for (const { manifest, events } of texts.hooks) {
    const parsed = await parseManifest(manifest, readYaml);
    documents.push(...parsed);
    hooks.push(hookOf(objectsIn(parsed), events.map(eventOf)));
  }
  const manifest = { objects, hooks: hooks.filter((hook) => hook.objects.length > 0) };
  return { manifest, misreadings: misreadingsOf(documents.map(({ value }) => value)) };
}

/** As Helm 3 names it. */
export function eventOf(event: string): string {
  return event.startsWith('RELEASE_TEST') ? 'test' : event.toLowerCase().replace('_', '-');
}
