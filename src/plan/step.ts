import type { ReleaseFailure } from '../api/failure.ts';
import type { ObjectRef } from '../api/helm-release.ts';
import type { KubeObject, ObjectMeta, Resource } from '../api/object.ts';
import type { Hook } from '../manifest/hooks.ts';
import type { Located, Named } from '../manifest/refs.ts';
import type { Leaving } from './snapshot.ts';

/** What a tenant is told once a step is done. One with an `action` is an audit record too. */
export interface Notice {
  type: 'Normal' | 'Warning';
  reason: string;
  message: string;
  action?: string;
}

/** Why an object holds data, and who let it go. */
export interface DataLoss {
  why: string;
  /** The claims that would go with it, whose own consent counts too. */
  claims: ObjectMeta[];
  /** Undefined if nobody has. */
  allowedBy?: string;
}

interface Common {
  notice?: Notice;
}

/** Creates an object if `live` is undefined. Otherwise it changes that very version of it, or nothing. */
export interface ApplyStep extends Common, Located {
  step: 'apply';
  /** What is sent: `object`, with Helm's marks and with what it keeps of `live`. */
  body: KubeObject;
  live: KubeObject | undefined;
  /** Its place among the revision's objects. A hook has none. */
  index?: number;
  /** The live object is known to be what `body` says already. */
  unchanged?: boolean;
  data?: DataLoss;
}

/** Deletes that very version of an object. `live` is undefined if the deployer may not read it. */
export interface DeleteStep extends Common, Leaving {
  step: 'delete';
  live: KubeObject | undefined;
  /** Its pods and claims stay. */
  orphan?: boolean;
  /** It makes way for an object of the same name. */
  replaced?: boolean;
  data?: DataLoss;
}

/** The object stays in the cluster, and is no longer part of the release. */
export interface LeaveStep extends Common, Leaving {
  step: 'leave';
  live: KubeObject;
  /**
   * It is marked `keep`, is another's by now (`foreign`), serves other releases too (`shared`), was there before a
   * revision that failed (`found`), or holds `data`.
   */
  because: 'kept' | 'foreign' | 'shared' | 'found' | 'data';
}

/** Tidies up after one run of a hook, as its delete policy says for this outcome. */
export interface CleanStep extends Common {
  step: 'clean-hook';
  hook: Hook;
  /** Identifies this run of the hook, and is an annotation on the objects that it made. */
  run: string;
  outcome: 'hook-succeeded' | 'hook-failed';
}

export interface AwaitHookStep extends Common {
  step: 'await-hook';
  id: string;
  event: string;
  hook: Hook;
  /** Its place among the revision's hooks. */
  index: number;
  run: string;
  onFailure: CleanStep[];
}

export type Step =
  | ApplyStep
  | DeleteStep
  | LeaveStep
  | CleanStep
  | AwaitHookStep
  | (Common & Named & { step: 'await-gone' })
  | (Common & { step: 'await-workloads'; workloads: ObjectRef[] })
  /** Tries the objects again, now that the hooks before them have run. */
  | (Common & { step: 'dry-run' })
  /** Notes that a stage is complete. */
  | (Common & { step: 'done'; id: string });

/** What the deployer must be allowed to do to which objects. */
export interface Need {
  /** Without `resource`, an object's kind has yet to be looked up. */
  objects: (Named & { resource?: Resource })[];
  verbs: string[];
}

export interface Plan {
  steps: Step[];
  /** What loses data, and so waits until the revision has succeeded. */
  last: (ApplyStep | DeleteStep)[];
  /** The objects and hooks that the release is to manage over its life. */
  managed: Located[];
  /** Objects under the release's names that are someone else's. No step touches them. */
  conflicts: Named[];
  /** Set if no step may be taken. The steps then only show what was meant. */
  refusal?: ReleaseFailure;
}

export function stepsOf<Kind extends Step['step']>(
  { steps }: Pick<Plan, 'steps'>,
  kind: Kind,
): Extract<Step, { step: Kind }>[] {
  return steps.filter((it): it is Extract<Step, { step: Kind }> => it.step === kind);
}
