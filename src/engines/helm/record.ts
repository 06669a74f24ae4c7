import { z } from 'zod';
import type { ObjectMeta } from '../../api/object.ts';
import { type HelmRecord, recordHookOf } from '../../manifest/helm-record.ts';
import type { Manifest } from '../../manifest/hooks.ts';
import { literalManifest } from '../../manifest/literal-yaml.ts';
import { type Owner, PROTECTED_LABEL } from '../../manifest/ownership.ts';
import type { Located } from '../../manifest/refs.ts';
import { markIn, type OwnerMark } from '../../naming/owner-mark.ts';
import { type Progress, progress } from '../../plan/progress.ts';
import type { Content, Revision, Stored } from '../../plan/revision.ts';
import type { Draft } from '../engine.ts';
import { annotationsOf, INPUTS_KEY, marksOf, notesIn, PIN_KEY } from '../notes.ts';

// Between a revision as we know it, and its record as Helm does.

/** Its value is the revision's own number, since a `helm upgrade` passes every label on to the next. */
const ROLLBACK_LABEL = 'helm-tenancy.dev/rollback';
/** A field that Helm does not know, and so drops when it copies or rewrites a record. */
const PROGRESS_FIELD = 'helm_tenancy';
/** The labels that Helm sets by itself, and those that each of our revisions gets anew. */
const NOT_INHERITED = [
  'name',
  'owner',
  'status',
  'version',
  'createdAt',
  'modifiedAt',
  INPUTS_KEY,
  PIN_KEY,
  ROLLBACK_LABEL,
];

export function numberOf({ labels }: ObjectMeta): number {
  return Number(labels?.['version']);
}

export function revisionIn(metadata: ObjectMeta): Revision {
  const { labels = {}, namespace = '' } = metadata;
  const number = numberOf(metadata);
  const resumable = z
    .enum(['install', 'upgrade', 'rollback'])
    .safeParse(/^pending-(.*)/.exec(labels['status'] ?? '')?.[1]).data;
  return {
    number,
    namespace,
    status: statusOf(labels['status']),
    resumable,
    owner: markIn(labels),
    inputs: labels[INPUTS_KEY],
    pin: labels[PIN_KEY],
    isInstall: number === 1,
    isRollback: labels[ROLLBACK_LABEL] === String(number),
    protected: PROTECTED_LABEL in labels,
  };
}

function statusOf(label = ''): Revision['status'] {
  if (label === 'deployed' || label === 'superseded') return label;
  if (label.startsWith('pending')) return 'pending';
  return label.startsWith('uninstall') ? 'uninstalled' : 'failed';
}

export function detailsIn({ chart, info, config }: HelmRecord): Pick<Content, 'chart' | 'values'> {
  const details = { metadata: chart.metadata, defaultValues: chart.values, notes: info.notes ?? '' };
  return { chart: details, values: [JSON.stringify(config ?? {})] };
}

export function storedIn(record: HelmRecord, revision: Revision, manifest: Manifest): Stored {
  return {
    ...manifest,
    ...detailsIn(record),
    ...notesIn(record.chart.metadata.annotations),
    revision,
    description: record.info.description,
    deployedAt: Date.parse(record.info.last_deployed ?? ''),
    progress: progress.safeParse(record[PROGRESS_FIELD]).data,
  };
}

export interface Placing {
  release: Owner['release'];
  version: number;
  firstDeployed: string | undefined;
  now: string;
}

/** The chart's templates and files are left out: no command of Helm's reads them from a record. */
export function pendingRecord(draft: Draft, { release, version, firstDeployed, now }: Placing): HelmRecord {
  const { metadata, defaultValues, notes } = draft.chart;
  const descriptions = {
    install: 'Initial install underway',
    upgrade: 'Preparing upgrade',
    rollback: `Rollback to ${draft.restores}`,
  };
  return {
    ...release,
    version,
    info: {
      first_deployed: firstDeployed ?? now,
      last_deployed: now,
      notes,
      status: `pending-${draft.action}`,
      description: descriptions[draft.action],
    },
    chart: {
      metadata: { ...metadata, annotations: annotationsOf(draft) },
      values: defaultValues,
      templates: [],
      files: [],
    },
    config: JSON.parse(draft.values[0] ?? '{}') as unknown,
    manifest: servedManifest(draft.objects),
    hooks: draft.hooks.map(recordHookOf),
    apply_method: 'ssa',
  };
}

export function servedManifest(objects: Located[]): string {
  const served = objects.filter(({ resource }) => resource !== undefined);
  return literalManifest(
    served.map(({ object, source, ref }) => ({ source, object: { ...object, apiVersion: ref.apiVersion } })),
  );
}

export function labelsFor(
  draft: Draft,
  version: number,
  mark: OwnerMark,
  latest: ObjectMeta | undefined,
): Record<string, string> {
  const inherited = Object.entries(latest?.labels ?? {}).filter(([key]) => !NOT_INHERITED.includes(key));
  const undoes = draft.action === 'rollback' && !draft.asked;
  return {
    ...Object.fromEntries(inherited),
    ...marksOf(draft, mark),
    ...(undoes && { [ROLLBACK_LABEL]: String(version) }),
  };
}

/** With each hook's last run, where Helm looks for it. */
export function withProgress(record: HelmRecord, noted: Progress): HelmRecord {
  const hooks = record.hooks?.map((hook, index) => ({ ...hook, last_run: noted.runs[index] ?? hook.last_run }));
  return { ...record, hooks, [PROGRESS_FIELD]: noted };
}

export function withStatus(record: HelmRecord, status: string, description = record.info.description): HelmRecord {
  return { ...record, info: { ...record.info, status, description } };
}
