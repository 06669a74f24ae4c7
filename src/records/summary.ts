import type { ListedObject, RevisionSummary, Summary } from '../api/release-summary.ts';
import { consentOn } from '../manifest/data.ts';
import { refId } from '../manifest/refs.ts';
import type { Listing } from './listing.ts';

// What a release's summary says, and how each of Helm's writes changes it. Pure.

/** Two such lists of the longest names still fit in one object of etcd. */
const MAX_OBJECTS = 500;
const UNDO_WITHIN_MS = 120_000;

/** Of a release that has too many objects, ConfigMaps are left out first: they hold no data, and can be read live. */
export function summarize(number: number, chart: Listing['chart'], listed: ListedObject[]): RevisionSummary {
  const objects = listed
    .toSorted((a, b) => Number(a.kind === 'ConfigMap') - Number(b.kind === 'ConfigMap'))
    .slice(0, MAX_OBJECTS)
    .map(({ apiVersion, kind, namespace, name, marks, replicas, created }) => ({
      apiVersion,
      kind,
      namespace,
      name,
      marks,
      replicas,
      created,
    }));
  return {
    number,
    chart: chart.name,
    chartVersion: chart.version,
    objects,
    partial: listed.length > MAX_OBJECTS || undefined,
  };
}

/** The revision that a rollback or an uninstall starts from. */
export function newestOf(summary: Summary | undefined): RevisionSummary | undefined {
  return summary?.attempt ?? summary?.deployed;
}

/** The revision that an upgrade starts from: the last that succeeded, or if none has, the newest. */
export function upgradeBaseOf(summary: Summary | undefined): RevisionSummary | undefined {
  return summary?.neverDeployed ? summary.attempt : summary?.deployed;
}

/** The revision whose objects Helm deletes if the new one lacks them. */
export function baseOf(action: 'upgrade' | 'rollback', summary: Summary | undefined): RevisionSummary | undefined {
  return action === 'rollback' ? newestOf(summary) : upgradeBaseOf(summary);
}

/**
 * The attempt that a rollback undoes, if that has only just failed, as with `--atomic` or a controller's remedy. One
 * that has been left for longer may have been running, with data in what it made.
 */
export function undoneBy(now: number, summary: Summary | undefined): RevisionSummary | undefined {
  return now - Date.parse(summary?.attempt?.failedAt ?? '') < UNDO_WITHIN_MS ? summary?.attempt : undefined;
}

export function objectsListedIn({ deployed, attempt }: Summary): ListedObject[] {
  return [...(deployed?.objects ?? []), ...(attempt?.objects ?? [])];
}

/** Whether the manifest marks it `keep`, whatever the live object says. */
export function isListedAsKept({ marks }: ListedObject): boolean {
  return consentOn({ annotations: marks }) === 'keep';
}

/** Whether a new revision with this number continues the summary. An attempt's record may never have been stored. */
export function isContinuedBy(summary: Summary, number: number): boolean {
  return number > (summary.deployed?.number ?? 0) && number <= (newestOf(summary)?.number ?? 0) + 1;
}

/** For an object that we may not read: the annotations that were last written to it, or else its manifest's. */
export function marksOn(object: ListedObject, summary: Summary | undefined): Record<string, string> {
  return summary?.liveMarks?.[refId(object)] ?? object.marks ?? {};
}

/**
 * Helm is about to store a pending revision. Two commands can ask for one number, and only one is stored, so this
 * never takes the place of a revision that has succeeded.
 */
export function withAttempt(summary: Summary, attempt: RevisionSummary, isInstall: boolean): Summary {
  if (attempt.number <= (summary.deployed?.number ?? 0)) return summary;
  const isContinued = isContinuedBy(summary, attempt.number);
  // After a failed upgrade, `install --replace` leaves the deployed revision as it is.
  if (isInstall && !(isContinued && summary.deployed))
    return { ...summary, deployed: undefined, attempt, neverDeployed: true };
  if (isContinued) return { ...summary, attempt };
  return { ...summary, deployed: undefined, attempt, neverDeployed: undefined };
}

/** A stored revision has failed. It may be another command's than the attempt that was noted under its number. */
export function withFailure(summary: Summary, failed: RevisionSummary, isInstall: boolean): Summary {
  const created = new Set(summary.attempt?.objects.filter((it) => it.created).map(refId));
  const objects = failed.objects.map((it) => ({ ...it, created: created.has(refId(it)) || undefined }));
  const deployed = failed.number > (summary.deployed?.number ?? 0) ? summary.deployed : undefined;
  return withAttempt({ ...summary, deployed }, { ...failed, objects, since: summary.attempt?.since }, isInstall);
}

export function withDeployed(summary: Summary, deployed: RevisionSummary): Summary {
  const listed = new Set(deployed.objects.map(refId));
  const marked = Object.entries(summary.liveMarks ?? {}).filter(([id]) => listed.has(id));
  return {
    ...summary,
    deployed,
    attempt: undefined,
    uninstalled: undefined,
    neverDeployed: undefined,
    rollbackFailed: undefined,
    // Consent to another chart is spent once that chart runs.
    replaceChart: summary.replaceChart === deployed.chart ? undefined : summary.replaceChart,
    liveMarks: marked.length === 0 ? undefined : Object.fromEntries(marked),
  };
}

/** Whether the release is gone with this record, which Helm's trimming of old revisions never removes. */
export function endsWith(summary: Summary, { number, status }: { number: number; status: string }): boolean {
  const running = (summary.deployed ?? summary.attempt)?.number ?? 0;
  return status.startsWith('uninstall') ? number >= running : number === running && status !== 'superseded';
}
