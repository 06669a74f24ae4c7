import type { KubeObject, Resource } from '../api/object.ts';
import type { Mode } from '../api/tenancy-policy.ts';
import type { Patch } from './commands.ts';
import { textAt } from './field-values.ts';
import type { ReleaseName } from './release-name.ts';

/** A release that an object asks its controller for. */
export interface Release extends ReleaseName {
  /** Whether someone wrote this name into a field, rather than the controller deriving it. */
  explicit: boolean;
  /** LOCAL_CLUSTER, or the reference by which the object reaches another. */
  cluster: string;
  /** `cluster` stands for whichever clusters a selector or a group chooses, which the object does not say. */
  bySelector?: boolean;
  /** Where its resources go. Empty if the object does not say. */
  target: string;
  /** The namespace of Helm's records. Absent if there are none, or if Tiller keeps them. */
  storage?: string;
  /** The name is unique in its whole cluster. */
  clusterWide?: boolean;
  /** Tiller accepts more names than Helm 3 does. */
  tiller?: boolean;
  /** The namespace that the policy's name rules take for its owner's. */
  tenant: string;
}

/** What we know of one controller. Every function is pure, and accepts any object. */
export interface Adapter extends Pick<Resource, 'group' | 'kind'> {
  /** Set if only this version's fields are understood. */
  version?: string;
  /** Known for built-in kinds, which can therefore be registered before their CRD exists. */
  plural?: string;
  /** The strictest mode it gets from a setting that does not name it. */
  mildMode?: Mode;
  releasesOf(object: KubeObject): Release[];
  /** Every field that `releasesOf` reads. An update that changes none of them need not reach the webhook. */
  inputs: string[][];
  /** CEL that is true for objects that must be admitted while the webhook is down. */
  urgentWhen?: string;
  /** A field without which an object has no release, and need not reach the webhook. */
  requires?: string[];
  /** What its controller adds to each object. An object that is created with it comes from a backup. */
  finalizer?: string;
  /** Whether deleting this object leaves its release running. */
  keepsRelease(object: KubeObject): boolean;
  /** The users, as globs, that its controller writes Helm's records as. */
  writers(object: KubeObject): string[];
  /** `account` if its controller has no other than `writers`, and `labels` if it marks each object that it renders. */
  knownBy?: 'account' | 'labels';
  /** The merge patch that stops its controller, so that people may work by hand. Absent if there is none. */
  suspendPatch?: Patch;
  /** The merge patch that makes `keepsRelease` true, if that is not `suspendPatch`. */
  keepPatch?: Patch;
  /** Set if its controller uninstalls a release when the object is given another name, namespace or chart for it. */
  reinstalls?: {
    /** The fields that the two functions read. */
    inputs: string[][];
    /** The chart's name, if the object spells it out. */
    chartOf?(object: KubeObject): string | undefined;
    changesChartInPlace?(object: KubeObject): boolean;
  };
  wording: {
    /** The field that decides the name. */
    nameField: string;
    /** The field that moves Helm's records alone, if there is one. */
    storageField?: string;
    /** What the controller does about the old release after a rename. */
    onRename: string;
    /** How to make `keepsRelease` true. Absent if nothing does. */
    toKeep?: string;
    /** A sentence on a way of deleting the object that undoes `toKeep`. */
    deleteCaution?: string;
  };
}

export const LEAVES_OLD_RELEASE = 'will install the new release and leave the old one running, with no owner';

export function serviceAccountUser(namespace: string, name: string): string {
  return `system:serviceaccount:${namespace}:${name}`;
}

/** The name in the field at `path`, or else the default. */
export function nameAt(
  root: unknown,
  path: string[],
  byDefault: ReleaseName,
  field = path.join('.'),
): Pick<Release, 'name' | 'origin' | 'explicit'> {
  const name = textAt(root, ...path);
  // Writing the default into the field changes nothing, and some controllers do it themselves.
  if (name === undefined || name === byDefault.name) return { ...byDefault, explicit: false };
  return { name, origin: `from ${field}`, explicit: true };
}

export function objectNameDefault({ metadata }: KubeObject): ReleaseName {
  return { name: metadata.name, origin: "the default, the object's name" };
}

export function specFields(...names: string[]): string[][] {
  return names.map((name) => ['spec', ...name.split('.')]);
}
