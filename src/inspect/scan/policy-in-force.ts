import { POLICY_NAME, TENANCY_POLICIES } from '../../api/tenancy-policy.ts';
import type { KubeClient } from '../../kube/client.ts';
import { ignoring, messageOf } from '../../kube/errors.ts';
import { textAt } from '../../naming/field-values.ts';
import { compilePolicy, type Policy } from '../../policy/policy.ts';
import type { Skip } from '../report.ts';

/** The policy that the webhook goes by: the stored one, or while that is invalid, the last good one. */
export async function policyInForce(
  kube: KubeClient,
  signal: AbortSignal,
): Promise<{ policy: Policy; skipped: Skip[] }> {
  const stored = await kube.get(TENANCY_POLICIES, { name: POLICY_NAME }, signal).catch(ignoring(404));
  try {
    return { policy: compilePolicy(stored?.['spec']), skipped: [] };
  } catch (error) {
    const lastGood = textAt(stored, 'status', 'lastGood', 'spec');
    const used = lastGood === undefined ? 'the defaults are' : 'its last good spec is';
    const message = `the cluster's TenancyPolicy is invalid, so ${used} in force, here too: ${messageOf(error)}`;
    return { policy: compilePolicy(JSON.parse(lastGood ?? '{}')), skipped: [{ reason: 'PolicyInvalid', message }] };
  }
}
