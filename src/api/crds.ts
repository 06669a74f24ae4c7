import { z } from 'zod';
import { CRDS } from './built-in.ts';
import { HELM_RELEASES, helmReleaseSpec, helmReleaseStatus } from './helm-release.ts';
import { type KubeObject, type Resource, typeMetaOf } from './object.ts';
import { REFUSAL_LOGS, refusalLogSpec } from './refusal-log.ts';
import { RELEASE_CLAIMS, releaseClaimSpec, releaseClaimStatus } from './release-claim.ts';
import { RELEASE_SUMMARIES, releaseSummarySpec } from './release-summary.ts';
import { POLICY_NAME, TENANCY_POLICIES, tenancyPolicySpec, tenancyPolicyStatus } from './tenancy-policy.ts';

interface Column {
  name: string;
  type: 'string' | 'integer' | 'date';
  jsonPath: string;
  priority?: number;
}

function crd(resource: Resource, schema: z.ZodObject, columns: Column[]): KubeObject {
  const { group, version, kind, plural } = resource;
  return {
    ...typeMetaOf(CRDS),
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      names: { kind, listKind: `${kind}List`, plural, singular: kind.toLowerCase() },
      scope: resource.namespaced ? 'Namespaced' : 'Cluster',
      versions: [
        {
          name: version,
          served: true,
          storage: true,
          // A claim's status is part of the one write that a create may cost.
          ...(resource !== RELEASE_CLAIMS && 'status' in schema.shape && { subresources: { status: {} } }),
          additionalPrinterColumns: [
            ...columns,
            { name: 'Age', type: 'date', jsonPath: '.metadata.creationTimestamp' },
          ],
          schema: { openAPIV3Schema: z.toJSONSchema(schema, { target: 'openapi-3.0', io: 'input' }) },
        },
      ],
    },
  };
}

const ofCondition = (type: string, field: string): string => `.status.conditions[?(@.type=="${type}")].${field}`;
const ready = (field: string): string => ofCondition('Ready', field);

export const CUSTOM_RESOURCE_DEFINITIONS: KubeObject[] = [
  crd(
    HELM_RELEASES,
    z
      .object({ spec: helmReleaseSpec, status: helmReleaseStatus.optional() })
      .describe('A Helm release that this object alone owns.'),
    [
      { name: 'Release', type: 'string', jsonPath: '.status.releaseName' },
      { name: 'Chart', type: 'string', jsonPath: '.spec.chartName' },
      { name: 'Version', type: 'string', jsonPath: '.status.chartVersion' },
      { name: 'Revision', type: 'integer', jsonPath: '.status.revision' },
      { name: 'Ready', type: 'string', jsonPath: ready('status') },
      { name: 'Reason', type: 'string', jsonPath: ready('reason') },
      { name: 'Observed', type: 'integer', jsonPath: '.status.observedGeneration' },
      { name: 'Healthy', type: 'string', jsonPath: ofCondition('Healthy', 'status') },
      { name: 'Drifted', type: 'string', jsonPath: ofCondition('Drifted', 'status') },
      { name: 'Message', type: 'string', jsonPath: ready('message'), priority: 1 },
    ],
  ),
  crd(
    RELEASE_CLAIMS,
    z
      .object({ spec: releaseClaimSpec, status: releaseClaimStatus.optional() })
      .describe('Records who holds a release name. Only helm-tenancy writes these.'),
    [
      { name: 'Release', type: 'string', jsonPath: '.spec.releaseName' },
      { name: 'Scope', type: 'string', jsonPath: '.spec.scope' },
      { name: 'Holder', type: 'string', jsonPath: '.spec.holder' },
      { name: 'State', type: 'string', jsonPath: '.status.state' },
      { name: 'Cluster', type: 'string', jsonPath: '.spec.cluster' },
      { name: 'Reserved', type: 'date', jsonPath: '.spec.reservedAt', priority: 1 },
    ],
  ),
  crd(
    RELEASE_SUMMARIES,
    z
      .object({ spec: releaseSummarySpec })
      .describe('What the guards know of a Helm release, from its records. Only helm-tenancy writes these.'),
    [
      { name: 'Chart', type: 'string', jsonPath: '.spec.deployed.chart' },
      { name: 'Revision', type: 'integer', jsonPath: '.spec.deployed.number' },
      { name: 'Owner', type: 'string', jsonPath: '.spec.owner' },
    ],
  ),
  crd(
    REFUSAL_LOGS,
    z
      .object({ spec: refusalLogSpec })
      .describe("The writes to a namespace's releases that Warn or Audit let through. Only helm-tenancy writes these."),
    [
      { name: 'Release', type: 'string', jsonPath: '.spec.entries[0].releaseName' },
      { name: 'Reason', type: 'string', jsonPath: '.spec.entries[0].reason' },
      { name: 'Last', type: 'date', jsonPath: '.spec.entries[0].time' },
    ],
  ),
  crd(
    TENANCY_POLICIES,
    z.object({ spec: tenancyPolicySpec.optional(), status: tenancyPolicyStatus.optional() }).meta({
      description: "The cluster's settings for helm-tenancy.",
      'x-kubernetes-validations': [
        { rule: `self.metadata.name == '${POLICY_NAME}'`, message: `the policy must be named ${POLICY_NAME}` },
      ],
    }),
    [
      { name: 'Ready', type: 'string', jsonPath: ready('status') },
      { name: 'Reason', type: 'string', jsonPath: ready('reason') },
      { name: 'Message', type: 'string', jsonPath: ready('message'), priority: 1 },
    ],
  ),
];
