import type { ObjectRef } from '../api/helm-release.ts';
import type { Manifest } from '../manifest/hooks.ts';
import type { OwnerMark } from '../naming/owner-mark.ts';
import type { Progress } from './progress.ts';

// What is known of a release's revisions, whichever engine keeps them.

/** One entry of a release's history, as far as it is known without opening its record. */
export interface Revision {
  number: number;
  status: 'deployed' | 'superseded' | 'failed' | 'pending' | 'uninstalled';
  /** Where the release's objects go by default. */
  namespace: string;
  owner: OwnerMark | undefined;
  /** The digest of the spec and values that made it. */
  inputs: string | undefined;
  /** What a pending revision is doing, if its engine lets us carry that on. */
  resumable?: 'install' | 'upgrade' | 'rollback';
  /** It is an attempt at the release's first install. */
  isInstall?: boolean;
  /** It undid a revision that failed. */
  isRollback?: boolean;
  /** Identifies the `rollback` command that made it. */
  pin?: string;
  /** Set, from the object's status, until it has proved good. `lastGood` is where to return if it does not. */
  awaited?: { lastGood: number | undefined };
  /** Its record has the label of spec.protect. */
  protected?: boolean;
  /** It is the last that succeeded, and a rollback that failed has superseded it. */
  stillRuns?: boolean;
  /** No revision can follow it, so the release has to be removed first. */
  stuck?: boolean;
  /** For a revision of helm-crd's, which has no owner mark: what it was made from, and when. */
  legacy?: { chartName: string; chartVersion: string; values: string; deployedAt: number };
}

/** What a revision keeps of its chart, beside the objects. */
export interface ChartDetails {
  /** The chart's Chart.yaml. */
  metadata: Record<string, unknown> & { name: string; version: string };
  defaultValues: unknown;
  notes: string;
}

/** An object that a revision no longer has, and that it may not get to delete before its successor begins. */
export type Dropped = ObjectRef & { uid: string };

/** What we note in a revision's record, beside what Helm does. */
export interface Notes {
  /** Undefined for a revision that we did not make. */
  chartDigest?: string;
  /** False only if the record says that no Secret went into it. */
  secretInputs: boolean;
  /** The uids of its objects that were there before it. */
  preexisting: string[];
  dropped: Dropped[];
  /** The user whose edit caused it. */
  changedBy?: string;
  /** Identifies the part of its inputs that is written in the spec. */
  specDigest?: string;
  /** Identifies the retry annotation at the time of its rendering. */
  retry?: string;
}

/** All that a revision applies, and what that was made from. */
export interface Content extends Manifest, Notes {
  chart: ChartDetails;
  /** As YAML texts. Later ones win. */
  values: string[];
}

/** A revision, read from its record. That needs no chart and no credentials. */
export interface Stored extends Content {
  revision: Revision;
  deployedAt: number;
  /** What Helm's history says of it. */
  description?: string;
  /** How far we have come with it, if its engine has let us note that. */
  progress?: Progress;
}

/** The revision that is running, or else the newest. */
export function basisOf(history: Revision[]): Revision | undefined {
  return history.find(({ status, stillRuns }) => status === 'deployed' || stillRuns) ?? history[0];
}

/** The revision to go back to if the newest, or the one after it, fails. */
export function lastGoodIn(history: Revision[]): number | undefined {
  const deployed = history.find(({ status, awaited }) => status === 'deployed' && !awaited);
  return history[0]?.awaited?.lastGood ?? deployed?.number;
}

/** Whether there has been nothing but attempts at a first install, of which none has come up. */
export function neverCameUp(history: Revision[]): boolean {
  const [latest] = history;
  if (latest === undefined) return true;
  return latest.isInstall === true && (latest.awaited !== undefined || ['failed', 'pending'].includes(latest.status));
}
