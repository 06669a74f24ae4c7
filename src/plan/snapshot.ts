import type { ObjectRef } from '../api/helm-release.ts';
import { firstOfEach } from '../api/lists.ts';
import type { KubeObject } from '../api/object.ts';
import type { VolumeClaim } from '../kube/volume-claims.ts';
import type { DataPolicy } from '../manifest/data.ts';
import { type Hook, type Manifest, objectsOf } from '../manifest/hooks.ts';
import type { Owner } from '../manifest/ownership.ts';
import { type Located, type Named, refId, without } from '../manifest/refs.ts';
import type { Path } from '../policy/path-expression.ts';
import type { Progress } from './progress.ts';
import type { Dropped, Stored } from './revision.ts';

/**
 * `finish` is what follows a revision that has come up: its tests, and then the data that it may delete.
 * `repair` puts objects of the deployed revision back.
 */
export type Action = 'install' | 'upgrade' | 'rollback' | 'uninstall' | 'finish' | 'repair';

/** What the spec and the policy allow. */
export interface Rules extends DataPolicy {
  /** Where the chart may place objects. */
  namespaces: string[];
  allowDelete: string[];
  recreate: string[];
  protect: boolean;
  test: boolean;
  isAwaited: (ref: ObjectRef) => boolean;

  /** For a repair: the paths that keep their live values. */
  ignored?: (ref: ObjectRef) => Path[];
  /** For an uninstall: deleting the HelmRelease asked for it, data and all. */
  asked?: boolean;
  /** For a rollback: a person asked for it, and may not know what the failed revision has stored since. */
  byPerson?: boolean;
}

/** Those objects of the chart's crds/ folders that need writing, and whether they replace what is there. */
export interface Crds {
  objects: Located[];
  replace: boolean;
}

/** What is to be done to a release. */
export interface Change {
  action: Action;
  owner: Owner;
  rules: Rules;
  /** What the release is to consist of. */
  target: Manifest;
  crds?: Crds;
  /** The revisions whose objects may be live, newest first. */
  earlier: Stored[];
  /** More objects that may have to go: those that the target's record lists for deletion, or those in `status.placed`. */
  dropped?: (ObjectRef & Partial<Dropped>)[];
  progress: Progress;
}

/** A change, and all that the cluster has to say about it. Sets and maps go by `refId`. */
export interface Snapshot extends Change {
  /** An object that does not exist has no entry. */
  live: ReadonlyMap<string, KubeObject | 'forbidden'>;
  /** The PersistentVolumeClaims in the namespaces of the objects that may go. */
  claims: VolumeClaim[];
  /** Workloads whose size a HorizontalPodAutoscaler sets. */
  autoscaled: ReadonlySet<string>;
  /** For each StatefulSet that deletes the claims of the pods it loses: the ordinal after its last pod, even if the set is gone. */
  podsLeft: ReadonlyMap<string, number>;
  /** For each Namespace that must not be deleted, why not. */
  sharedNamespaces: ReadonlyMap<string, string>;
  /** Leftover hooks of releases that no longer exist. */
  abandonedHooks: ReadonlySet<string>;
  /** Objects that the API server has refused to change in place. */
  immutable: ReadonlySet<string>;
}

/** An object that the release had, and is not to have. */
export interface Leaving extends Named {
  /** As a revision lists it. */
  object?: KubeObject;
  /** Set if only this very object is meant. */
  uid?: string;
}

export function isRevision({ action }: Pick<Change, 'action'>): boolean {
  return action === 'install' || action === 'upgrade' || action === 'rollback';
}

export function eventsOf({ action, rules }: Pick<Change, 'action' | 'rules'>): { pre?: string; post?: string } {
  if (action === 'repair') return {};
  if (action === 'finish') return { pre: rules.test ? 'test' : undefined };
  const name = action === 'uninstall' ? 'delete' : action;
  return { pre: `pre-${name}`, post: `post-${name}` };
}

export function objectsToApply({ target, progress }: Change): Located[] {
  return target.objects.slice(progress.applied);
}

/** `done` names the events that are over. */
export function hooksToRun(change: Change, done = change.progress.done): Hook[] {
  const events = Object.values(eventsOf(change)).filter((it) => it !== undefined && !done.includes(it));
  return change.target.hooks.filter((hook) => hook.events.some((event) => events.includes(event)));
}

export function objectsLeaving(change: Change): Leaving[] {
  const { action, target, earlier, dropped = [], progress } = change;
  if (action === 'repair' || progress.done.includes('objects')) return [];
  const listed = action === 'finish' ? [] : earlier.flatMap(({ objects }) => objects);
  const noted = [...dropped, ...earlier.flatMap((it) => it.dropped)].map(({ uid, ...ref }) => ({ ref, uid }));
  // An object whose name a hook now has stays only if that hook runs. Otherwise nothing would ever remove it.
  const staying = action === 'uninstall' ? [] : [...target.objects, ...objectsOf(hooksToRun(change, []))];
  const leaving = without<Leaving>([...listed, ...noted], staying).filter(({ ref }) => ref.name !== '');
  return firstOfEach(leaving, ({ ref }) => refId(ref));
}

/** The live object that bears this name, if it can be read. */
export function liveAt({ live }: Pick<Snapshot, 'live'>, ref: ObjectRef): KubeObject | undefined {
  const found = live.get(refId(ref));
  return found === 'forbidden' ? undefined : found;
}
