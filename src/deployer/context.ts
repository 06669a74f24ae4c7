import type { ObjectRef } from '../api/helm-release.ts';
import type { Progress } from '../plan/progress.ts';
import type { Notice } from '../plan/step.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import type { Deployer } from './deployer.ts';
import type { ReleaseRequest } from './request.ts';

/** Why a release watches an object. A change under `objects` calls for the monitor, and under any other for a pass. */
export const TOPICS = ['values', 'dependencies', 'progress', 'consent', 'placed', 'objects'] as const;
export type Topic = (typeof TOPICS)[number];

/** What one pass leaves for the next one over the same object. It is lost at a restart, so safety never rests on it. */
export interface Memo {
  /** The install or upgrade that is under way, until the status says how it ended. `cause` is set once it has failed. */
  attempt?: {
    inputs: string | undefined;
    generation: number | undefined;
    revision?: number;
    cause?: Progress['cause'];
  };
  /** Where a wait for workloads takes up again. */
  firstUnready?: number;
  /** Our last call that changed the release, if it failed or was cut off. */
  tillerCall?: { from: number; busyUntil?: number; failedAt?: number };
  /** How often in a row Tiller has gone down over one chart and its values. */
  tillerCrashes?: { digest: string; count: number; at: number };
}

/** What every stage of a pass is given. A command has one too, which watches nothing and tells nobody. */
export interface PassContext {
  request: ReleaseRequest;
  deployer: Deployer;
  sandbox: Sandbox;
  memo: Memo;
  /** Replaces what the release watches under a topic. Any change after this resolves brings another pass. */
  watch: (topic: Topic, refs: ObjectRef[]) => Promise<void>;
  tell: (notice: Notice) => Promise<void>;
}

/** A pass ends here, and a watch brings the next. No process waits meanwhile. */
export interface Waiting {
  message: string;
  /** When to look again if nothing has changed. */
  leftMs: number;
}

/** Undefined once spec.timeout has passed. */
export function waitingSince(since: number, message: string, { request, deployer }: PassContext): Waiting | undefined {
  const leftMs = since + request.options.timeoutSeconds * 1000 - deployer.kube.clock.now();
  return leftMs > 0 ? { message, leftMs } : undefined;
}
