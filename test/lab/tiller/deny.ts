import type { Cluster } from '../cluster.ts';
import { until } from '../wait.ts';

export const DENIAL = 'refused by the test';

/** Has the API server refuse these writes to the ConfigMaps of one name, until the returned function is called. */
export async function deny(cluster: Cluster, operations: string[], name: string): Promise<() => Promise<void>> {
  const [apiVersion, metadata] = ['admissionregistration.k8s.io/v1', { name: `deny-${name}` }];
  const probe = `probe-${name}`;
  const rule = { apiGroups: [''], apiVersions: ['v1'], resources: ['configmaps'], operations: ['*'] };
  // A namespace's deletion removes ConfigMaps in one request with no name, and an error here would refuse it.
  const expression = `!has(request.name) || request.name != '${probe}' && !(request.name == '${name}' && request.operation in ${JSON.stringify(operations)})`;
  const spec = { matchConstraints: { resourceRules: [rule] }, validations: [{ expression, message: DENIAL }] };
  const binding = { policyName: metadata.name, validationActions: ['Deny'] };
  const items = [
    {
      apiVersion,
      kind: 'ValidatingAdmissionPolicy',
      metadata,
      spec: { ...spec, validations: [{ ...spec.validations[0], reason: 'Forbidden' }] },
    },
    { apiVersion, kind: 'ValidatingAdmissionPolicyBinding', metadata, spec: binding },
  ];
  const set = async (verb: 'create' | 'delete'): Promise<void> => {
    await cluster.kubectl([verb, '--filename=-'], { apiVersion: 'v1', kind: 'List', items });
    await until(`the policy's ${verb} to take effect`, async () => {
      const { stderr } = await cluster.tryKubectl(['create', 'configmap', probe, '--dry-run=server']);
      return stderr.includes(DENIAL) === (verb === 'create');
    });
  };
  await set('create');
  return () => set('delete');
}
