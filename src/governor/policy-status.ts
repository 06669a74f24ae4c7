import { isDeepStrictEqual } from 'node:util';
import { type KindStatus, TENANCY_POLICIES, type TenancyPolicyStatus } from '../api/tenancy-policy.ts';
import type { KubeClient } from '../kube/client.ts';
import { ignoring } from '../kube/errors.ts';
import type { PolicySource } from '../runtime/policy-source.ts';

interface Readiness {
  status: 'True' | 'False';
  reason: string;
  message: string;
}

export interface Findings {
  kinds: KindStatus[];
  /** Why the policy's webhooks are not registered. */
  unregistered: string | undefined;
}

/** Makes no call if the status already says this. */
export async function writePolicyStatus(
  kube: KubeClient,
  source: PolicySource,
  findings: Findings,
  signal: AbortSignal,
): Promise<void> {
  const { object, problem, lastGood } = source.seen;
  if (object === undefined) return;
  const readiness = readinessOf(problem, findings);
  const previous = object.status?.conditions?.[0];
  const lastTransitionTime =
    previous?.status === readiness.status ? previous.lastTransitionTime : kube.clock.timestamp();
  const status: TenancyPolicyStatus = {
    observedGeneration: object.metadata.generation,
    conditions: [{ type: 'Ready', ...readiness, lastTransitionTime }],
    kinds: findings.kinds.map(({ type, state, message }) => ({ type, state, ...(message && { message }) })),
    ...(lastGood && { lastGood }),
  };
  if (isDeepStrictEqual(status, object.status)) return;
  const { name, resourceVersion } = object.metadata;
  await kube
    .patch(
      TENANCY_POLICIES,
      { name, subresource: 'status' },
      [
        { op: 'replace', path: '/metadata/resourceVersion', value: resourceVersion },
        { op: 'add', path: '/status', value: status },
      ],
      signal,
    )
    // The watch is about to bring the newer object.
    .catch(ignoring(404, 409));
}

function readinessOf(problem: string | undefined, { kinds, unregistered }: Findings): Readiness {
  const not = (reason: string, message: string): Readiness => ({ status: 'False', reason, message });
  if (problem !== undefined) return not('PolicyInvalid', `${problem}. The last good policy stays in force.`);
  if (unregistered !== undefined) return not('NotRegistered', unregistered);
  const blocked = kinds.find(({ state }) => state === 'Blocked');
  if (blocked !== undefined) return not('KindBlocked', `${blocked.type}: ${blocked.message}`);
  if (kinds.some(({ state }) => state === 'Syncing')) return not('Syncing', 'Existing objects are being claimed.');
  return { status: 'True', reason: 'InForce', message: 'The policy is in force.' };
}
