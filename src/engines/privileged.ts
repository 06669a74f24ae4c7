import { type Engine, EngineError, type ReleaseRef, type Revision } from './engine.ts';

export interface PrivilegedRevision extends Revision {
  /** `forget` refuses a release whose newest revision is stuck. Only `purge` removes it. */
  stuck: boolean;
  /** What a revision with no owner mark was made from, and when. */
  legacy: { chartName: string; chartVersion: string; values: string; deployedAt: number } | undefined;
}

/**
 * An engine that acts with its own rights, and keeps its records outside the release's namespace. Nothing stops it
 * where the deployer would be stopped, so the reconciler uses it only through `confined`.
 */
export interface PrivilegedEngine extends Engine {
  history(release: ReleaseRef, signal: AbortSignal): Promise<PrivilegedRevision[]>;
  /** Drops the history, and deletes every object that the newest manifest names. It runs no hook. */
  purge(release: ReleaseRef, signal: AbortSignal): Promise<void>;
}

export function isPrivileged(engine: Engine): engine is PrivilegedEngine {
  return 'purge' in engine;
}

/** A fault that will pass, and says nothing about the release. */
export class EngineUnavailable extends Error {
  override readonly name = 'EngineUnavailable';
}

/** The install may have created objects, and no record of ours names them. */
export class UnrecordedInstall extends EngineError {}
