import { z } from 'zod';
import { duration, namespaceName, objectName, objectRef, timestamp } from './fields.ts';
import { isRecord, type KubeObject, type ObjectMeta, type Resource } from './object.ts';

export const HELM_RELEASES: Resource = {
  group: 'helm.bitnami.com',
  version: 'v1',
  kind: 'HelmRelease',
  plural: 'helmreleases',
  namespaced: true,
};

export const FINALIZER = 'helm.bitnami.com/helmrelease';
export const ADOPT_ANNOTATION = 'helm-tenancy.dev/adopt';
export const RETRY_ANNOTATION = 'helm-tenancy.dev/retry';
/** A new value repairs drift once. */
export const REPAIR_ANNOTATION = 'helm-tenancy.dev/repair';
/** `TO/FROM/GENERATION` asks for revision TO, for as long as FROM is the newest and the spec is at that generation. */
export const ROLLBACK_ANNOTATION = 'helm-tenancy.dev/rollback';
/** The user whose write last changed the spec, or asked for a rollback. Only the webhook sets it. */
export const CHANGED_BY_ANNOTATION = 'helm-tenancy.dev/changed-by';

/** Whether an object of any kind may take over a release that has no owner. `replace` also accepts what that loses. */
export function adoptionOf({ annotations }: Pick<ObjectMeta, 'annotations'>): false | 'true' | 'replace' {
  const annotation = annotations?.[ADOPT_ANNOTATION];
  return (annotation === 'true' || annotation === 'replace') && annotation;
}

const optional = z.boolean().optional().describe('Carry on without it if it does not exist.');
const secretKeyRef = z.object({ name: objectName, key: z.string().min(1), optional });

const auth = z.object({
  header: z.object({ secretKeyRef }).optional().describe('A Secret key that holds the whole Authorization header.'),
  basic: z
    .object({ secretRef: z.object({ name: objectName }) })
    .optional()
    .describe('A Secret with the keys username and password.'),
  ca: z.object({ secretKeyRef }).optional().describe('A Secret key that holds PEM certificates to trust.'),
});

const valuesSource = z.object({
  kind: z.enum(['Secret', 'ConfigMap']),
  name: objectName,
  key: z.string().min(1).optional().describe('The key that holds the YAML. Default: values.yaml.'),
  targetPath: z
    .string()
    .min(1)
    .max(512)
    .optional()
    .describe(
      "Takes the key's text literally, as the one value at this path, over all other values. Written as for --set: db.password.",
    ),
  optional,
});

const drift = z.object({
  mode: z.enum(['Report', 'Repair', 'Ignore']).optional().describe('Default: Report.'),
  ignore: z
    .array(
      z.object({
        type: z.string().max(320).optional().describe('Such as ConfigMap or apps/Deployment. Default: every type.'),
        name: z.string().max(253).optional().describe('Default: every object of that type.'),
        paths: z
          .array(z.string().max(512))
          .max(32)
          .optional()
          .describe('Such as spec.replicas, or a JSON pointer. Default: the whole object.'),
      }),
    )
    .max(64)
    .optional(),
});

const type = z.string().max(320).describe('Such as ConfigMap or apps/Deployment.');
const objectPatterns = z.array(z.string().min(1).max(576)).max(64).optional();

const patch = z.object({
  type,
  name: z.string().max(253).optional().describe('* stands for any text. Default: every object of that type.'),
  patch: z
    .unknown()
    .refine((it) => isRecord(it) || Array.isArray(it), 'expected a list or a map')
    .meta({ 'x-kubernetes-preserve-unknown-fields': true })
    .describe('A JSON Patch, which is a list, or a merge patch, which is a map.'),
});

export const helmReleaseSpec = z.object({
  repoUrl: z
    .string()
    .max(2048)
    .optional()
    .describe("An http(s):// chart repository or an oci:// registry path. Default: the policy's default repository."),
  chartName: z.string().min(1).max(253).describe("The chart's name in the repository."),
  version: z.string().max(256).optional().describe('An exact version or a range. Default: the newest stable one.'),
  // Checked by the webhook and not here: it explains itself better, and spares objects that predate it.
  releaseName: z.string().optional().describe("The Helm release's name. Default: namespace-name. Never changes."),
  values: z
    .string()
    .optional()
    // Or a map written here would be refused for its unknown fields, before the webhook can say what is wrong.
    .meta({ 'x-kubernetes-preserve-unknown-fields': true })
    .describe('Values, as YAML text. They override valuesFrom and valuesObject.'),
  valuesObject: z
    .unknown()
    .refine(isRecord, 'expected a map')
    .optional()
    .meta({ type: 'object', 'x-kubernetes-preserve-unknown-fields': true })
    .describe('Values, as a map. They override valuesFrom.'),
  valuesFrom: z.array(valuesSource).max(32).optional().describe('Values from this namespace; later entries win.'),
  auth: auth.optional().describe("Repository credentials, from this namespace's Secrets."),
  plainHttp: z.boolean().optional().describe('Reach an oci:// registry without TLS.'),
  targetNamespaces: z.array(namespaceName).max(32).optional().describe('The other namespaces the chart may use.'),
  crds: z
    .enum(['Skip', 'Create', 'CreateReplace'])
    .optional()
    .describe("What to do with the chart's crds/ folder. Default: Create."),
  wait: z.boolean().optional().describe('Count an install or upgrade as done only once its workloads are ready.'),
  waitFor: z.array(z.object({ type })).max(32).optional().describe('More types that wait waits for, until Healthy.'),
  test: z.boolean().optional().describe("Run the chart's test hooks for each new revision, which fails if one does."),
  onFailure: z
    .enum(['Rollback', 'Retry'])
    .optional()
    .describe('Retry leaves a failed upgrade in place, and tries it again without end. Default: Rollback.'),
  interval: duration.optional().describe('How often to look for a newer version that fits. At least 1m is used.'),
  patches: z.array(patch).max(64).optional().describe("Changes to the rendered objects, made before the policy's."),
  recreate: objectPatterns.describe('Objects, as Kind/name, to delete and make again when an immutable field changes.'),
  allowDelete: objectPatterns.describe(
    'Objects that hold data and may be deleted, as Kind/name. * stands for any text.',
  ),
  timeout: duration
    .optional()
    .describe('How long to wait for hooks and for workloads. Default: 5m. At most 1h is used.'),
  historyLimit: z.int().min(2).max(100).optional().describe('How many revisions Helm keeps. Default: 10.'),
  dependsOn: z
    .array(z.object({ name: objectName, namespace: namespaceName.optional() }))
    .max(32)
    .optional()
    .describe('HelmReleases that must be Ready before this one is installed or upgraded.'),
  drift: drift.optional().describe('What to do about objects that differ from the release.'),
  suspend: z.boolean().optional().describe('Run no Helm command, not even on delete. The name stays held.'),
  protect: z.boolean().optional().describe('Refuse helm uninstall, and any delete of this object or its objects.'),
  deletionPolicy: z
    .enum(['Delete', 'Orphan'])
    .optional()
    .describe('Orphan leaves the release running when this object is deleted. Default: Delete.'),
});

const condition = z.object({
  type: z.string(),
  status: z.enum(['True', 'False', 'Unknown']),
  reason: z.string(),
  message: z.string(),
  observedGeneration: z.int().optional(),
  lastTransitionTime: timestamp,
});

const permission = z.object({
  verb: z.string(),
  group: z.string(),
  resource: z.string(),
  namespace: z.string().optional(),
  name: z.string().optional(),
});

export const helmReleaseStatus = z.object({
  observedGeneration: z.int().optional(),
  conditions: z
    .array(condition)
    .optional()
    .meta({ 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['type'] }),
  releaseName: z.string().optional().describe('The effective release name.'),
  revision: z.int().optional().describe('The deployed Helm revision.'),
  chartVersion: z.string().optional().describe('The deployed chart version.'),
  chartDigest: z.string().optional().describe("The SHA-256 of the deployed chart's archive."),
  placed: z.array(objectRef).optional().describe("The release's objects outside this namespace."),
  newestTried: z.string().optional().describe('The last version that spec.interval found, which is not tried twice.'),
  rolledBack: z
    .boolean()
    .optional()
    .describe('The deployed revision was made by the rollback command, not by the spec.'),
  repaired: z.string().optional().describe('Identifies the last request for a repair that was carried out.'),
  repairAtRisk: z.array(objectRef).optional().describe('Objects whose data a repair would lose.'),
  checked: z.string().optional().describe('Identifies the retry annotation at the last look at drift and health.'),
  monitorAt: timestamp.optional().describe('When drift and health are looked at again, after that passed a limit.'),
  takenOver: z
    .string()
    .optional()
    .describe("Under Tiller, until the first upgrade: identifies the spec's chart and source."),
  failures: z
    .object({
      count: z.int(),
      harmless: z.int().optional().describe('How many of those changed nothing, and so use up no attempt.'),
      attempt: z.string().describe('Identifies the spec and value sources that failed.'),
      spec: z.string().optional().describe('Identifies the spec alone.'),
      sourceChanges: z.int().optional().describe('How often the value sources have changed without curing it.'),
      at: timestamp.optional().describe('When the last attempt failed.'),
      atRisk: z.array(objectRef).optional().describe('Objects whose data would be lost. Consent retries at once.'),
      claimsAtRisk: z
        .array(objectRef)
        .optional()
        .describe('Claims that would go with those. Their consent counts too.'),
      consents: z.string().optional().describe('Identifies the consent that those had.'),
      retryAt: timestamp.optional().describe('Absent once retries have ended.'),
      needs: z.array(permission).optional().describe('Rights the deployer lacks. Granting them retries at once.'),
      needsKind: objectRef
        .pick({ apiVersion: true, kind: true })
        .optional()
        .describe('A kind that is not served. Its arrival retries at once.'),
    })
    .optional()
    .describe('Failed attempts in a row.'),
  wait: z
    .object({
      revision: z.int(),
      lastGood: z.int().optional().describe('The revision to roll back to.'),
      workloads: z.array(objectRef),
      since: timestamp.optional().describe('When the revision was applied.'),
      timedOut: z.boolean().optional(),
    })
    .optional()
    .describe('The revision that is applied, and whose workloads or tests have yet to show that it is good.'),
  cleanup: z
    .object({
      refusedSince: timestamp.describe('The first refusal, moved on by any time in which it was not retried.'),
      retryAt: timestamp,
    })
    .optional()
    .describe("Set while a delete is being refused. It is given up after the policy's cleanupDeadline."),
});

export type HelmReleaseSpec = z.infer<typeof helmReleaseSpec>;
export type HelmReleaseStatus = z.infer<typeof helmReleaseStatus>;
export type Condition = z.infer<typeof condition>;
export type Permission = z.infer<typeof permission>;
export type ObjectRef = z.infer<typeof objectRef>;

/** As stored. helm-crd's CRD had no schema, so a spec is only trusted after `helmReleaseSpec` has parsed it. */
export interface HelmRelease extends KubeObject {
  metadata: ObjectMeta & { namespace: string; uid: string };
  spec?: Partial<Record<keyof HelmReleaseSpec, unknown>>;
  status?: HelmReleaseStatus;
}

export function findCondition(status: HelmReleaseStatus | undefined, type: string): Condition | undefined {
  return status?.conditions?.find((it) => it.type === type);
}

/** One field of the spec, if it is valid. An object whose spec is otherwise invalid must still be able to uninstall. */
export function specField<Name extends keyof HelmReleaseSpec>(
  { spec }: HelmRelease,
  name: Name,
): HelmReleaseSpec[Name] | undefined {
  return helmReleaseSpec.shape[name].safeParse(spec?.[name]).data as HelmReleaseSpec[Name] | undefined;
}
