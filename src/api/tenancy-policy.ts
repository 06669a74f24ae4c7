import { z } from 'zod';
import { timestamp } from './fields.ts';
import { ownResource } from './object.ts';
import { releaseSettings } from './release-settings.ts';

export const TENANCY_POLICIES = ownResource('TenancyPolicy', 'tenancypolicies', 'cluster');

export const POLICY_NAME = 'default';

const mode = z.enum(['Enforce', 'Warn', 'Audit']);
const text = z.string().min(1).max(512);
const texts = z.array(text).max(64);

const paths = z.object({
  releaseName: text.describe('The field that holds the release name. With *, each item is a release.'),
  targetNamespace: text.optional().describe("Default: the object's namespace."),
  storageNamespace: text.optional().describe('Default: the target namespace.'),
  cluster: text.optional().describe('A field that names a remote cluster. Default: this cluster.'),
  keepsRelease: text.optional().describe('A field that is true when deleting the object leaves its release.'),
});

const kind = z.object({
  type: text.describe('Kind, group/Kind or group/version/Kind.'),
  enabled: z.boolean().optional().describe('False leaves this kind alone. Default: true.'),
  mode: mode.optional(),
  clusterWideNames: z
    .boolean()
    .optional()
    .describe('A name may be used once in a cluster, whatever the namespace. Default: true only for our own kind.'),
  controllers: texts.optional().describe("More users that write this kind's Helm records, as globs."),
  defaultHelmVersion: z.enum(['v2', 'v3']).optional().describe('For helm-operator: what it uses by default.'),
  paths: paths.optional().describe('For a kind that is not built in: where its names are.'),
  defaultToObjectName: z.boolean().optional().describe('With paths: an unset name is metadata.name. Default: true.'),
});

const selector = z.object({
  matchLabels: z.record(z.string(), z.string()).optional(),
  matchExpressions: z
    .array(
      z.object({
        key: text,
        operator: z.enum(['In', 'NotIn', 'Exists', 'DoesNotExist']),
        values: z.array(z.string().max(63)).max(256).optional(),
      }),
    )
    .max(32)
    .optional(),
});

const namespaceMode = z.object({
  selector: selector.describe('Selects namespaces by label.'),
  types: texts.optional().describe('Default: every governed kind.'),
  mode,
});

const reservedName = z.object({
  pattern: text.describe('A release name, in which * and ? are wildcards.'),
  namespaces: texts.optional().describe('The namespaces that may use it, as globs. Default: none.'),
});

const guard = z.object({
  enabled: z.boolean().optional().describe('Default: true.'),
  mode: mode.optional().describe('The strictest mode that it uses. It follows spec.mode, namespaceModes and kinds.'),
});

const helmCliGuard = guard.extend({
  allowedUsers: texts.optional().describe('Users who may write any release by hand, as globs.'),
});

const unownedReleases = z.object({
  hold: z.boolean().optional().describe('Such a release holds its name, unless an object adopts it. Default: true.'),
  mode: guard.shape.mode,
});

export const tenancyPolicySpec = z.object({
  mode: mode.optional().describe('What happens to a write that breaks a rule. Default: Enforce.'),
  kinds: z.array(kind).max(64).optional().describe('Settings of built-in kinds, and more kinds to govern.'),
  namespaceModes: z.array(namespaceMode).max(64).optional().describe('Modes by namespace. The first match wins.'),
  reservedNames: z.array(reservedName).max(256).optional(),
  requireNamespacePrefix: z.boolean().optional().describe('Explicit names must start with their own namespace.'),
  revealHolders: z.boolean().optional().describe('Messages name holders in other namespaces. Default: true.'),
  tenantLabel: text
    .optional()
    .describe('The namespace label that names a tenant. Default: each namespace is a tenant.'),
  dataTypes: texts.optional().describe('More types that hold data, as Kind, group/Kind or group/version/Kind.'),
  clusterAliases: z
    .array(z.object({ alias: text, cluster: text }))
    .max(256)
    .optional()
    .describe('References that lead to one cluster. This one is called local.'),
  helmCliGuard: helmCliGuard.optional().describe('Refuses anyone but its controller a release that an object owns.'),
  chartGuard: guard.optional().describe("Refuses anyone's Helm an upgrade to a chart of another name."),
  dataGuard: guard.optional().describe("Refuses anyone's Helm the deletion of data that nobody has let go."),
  objectGuard: guard.optional().describe("Refuses anyone's Helm a revision that takes another release's object."),
  unownedReleases: unownedReleases.optional().describe('Releases that Helm stores and no object owns.'),
  ...releaseSettings.shape,
});

export const kindStatus = z.object({
  type: z.string(),
  state: z.enum(['Governed', 'Syncing', 'NotInstalled', 'Blocked']),
  message: z.string().optional(),
});

export const tenancyPolicyStatus = z.object({
  observedGeneration: z.int().optional(),
  conditions: z
    .array(
      z.object({
        type: z.string(),
        status: z.enum(['True', 'False']),
        reason: z.string(),
        message: z.string(),
        lastTransitionTime: timestamp,
      }),
    )
    .optional(),
  kinds: z.array(kindStatus).optional(),
  lastGood: z
    .object({ generation: z.int(), spec: z.string().describe('As JSON.') })
    .optional()
    .describe('The newest valid spec, which stays in force while the current one is invalid.'),
});

export type Mode = z.infer<typeof mode>;
export type KindEntry = z.infer<typeof kind>;
export type KindStatus = z.infer<typeof kindStatus>;
export type LabelSelector = z.infer<typeof selector>;
export type TenancyPolicySpec = z.infer<typeof tenancyPolicySpec>;
export type TenancyPolicyStatus = z.infer<typeof tenancyPolicyStatus>;
