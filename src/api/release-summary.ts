import { z } from 'zod';
import { objectRef, timestamp } from './fields.ts';
import { type KubeObject, ownResource } from './object.ts';

/** Each is named after its release, and lives in the release's namespace, so that it goes with that namespace. */
export const RELEASE_SUMMARIES = ownResource('ReleaseSummary', 'releasesummaries', 'namespaced');

/** As a label on a new revision, or an annotation, it names the chart that may take the place of a release's own. */
export const REPLACE_CHART = 'helm-tenancy.dev/replace-chart';

/** A new value of this annotation on a deployed record shows us a release whose revisions we have missed. */
export const SHOW_RECORD = 'helm-tenancy.dev/show';

const marks = z.record(z.string(), z.string());

const listedObject = objectRef.extend({
  marks: marks.optional().describe('Its keep, allow-delete and hand-over annotations in the manifest.'),
  replicas: z.int().optional().describe('Of a StatefulSet whose manifest sets them.'),
  created: z.boolean().optional().describe('No deployed revision has listed it, and it did not exist before.'),
});

const revision = z.object({
  number: z.int(),
  chart: z.string(),
  chartVersion: z.string().optional(),
  objects: z.array(listedObject),
  consent: z.string().optional().describe('Its label replace-chart, which Helm passes on to the next revision.'),
  secretsIn: z.array(z.string()).optional().describe('The other namespaces in which it has Secrets.'),
  since: timestamp.optional().describe('When the attempt began. What is older is not of its making.'),
  failedAt: timestamp.optional(),
  baseUnseen: z.boolean().optional().describe('It is pending, and not all that it starts from was seen.'),
  partial: z.boolean().optional().describe('It has more objects than are listed here.'),
});

const refusedUninstall = z.object({
  user: z.string(),
  until: timestamp,
  reason: z.enum(['ReleaseOwned', 'DataAtRisk']),
  message: z.string(),
  touches: z
    .array(z.string())
    .describe('The hooks and objects that Helm would go on to, as group/kind/namespace/name.'),
  reachesHistory: z.boolean().describe('Helm has no object to fail at, and would go on to delete every record.'),
});

export const releaseSummarySpec = z.object({
  storageNamespace: z.string().describe("The namespace of Helm's records."),
  deployed: revision.optional().describe('The newest revision that was seen to succeed.'),
  attempt: revision.optional().describe('A newer revision that is pending or has failed.'),
  uninstalled: revision
    .optional()
    .describe('The newest revision of a release that was uninstalled and kept its history.'),
  neverDeployed: z.boolean().optional().describe('It was seen from its install on, and no revision has succeeded.'),
  rollbackFailed: z.boolean().optional().describe('A rollback has failed since the deployed revision.'),
  owner: z.string().optional().describe('The object that last owned it, as group/kind/namespace/name.'),
  controller: z.string().optional().describe("The user that this owner's controller last wrote as."),
  restoredAt: timestamp.optional().describe('When its deployed record came back from a backup.'),
  replaceChart: z.string().optional().describe('The chart that an annotation lets the next upgrade change to.'),
  liveMarks: z.record(z.string(), marks).optional().describe('The annotations last seen to be written on its objects.'),
  refusedUninstalls: z.array(refusedUninstall).optional(),
});

export type ListedObject = z.infer<typeof listedObject>;
export type RevisionSummary = z.infer<typeof revision>;
export type RefusedUninstall = z.infer<typeof refusedUninstall>;
export type Summary = z.infer<typeof releaseSummarySpec>;

export interface ReleaseSummary extends KubeObject {
  spec: Summary;
}
