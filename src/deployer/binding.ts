import { ROLE_BINDINGS, SERVICE_ACCOUNTS } from '../api/built-in.ts';
import { DEPLOYER } from '../api/deployer.ts';
import { ReleaseFailure } from '../api/failure.ts';
import type { KubeObject } from '../api/object.ts';
import { backoff, pause } from '../async/pause.ts';
import type { ObjectToWrite } from '../kube/client.ts';
import { hasCode, ignoring } from '../kube/errors.ts';
import { MANAGED_BY } from '../manifest/ownership.ts';
import type { Deployer } from './deployer.ts';

interface RoleBinding extends KubeObject {
  roleRef: { name: string };
}

/** The authorizer learns of a binding through a watch, which on a busy API server is seconds behind. */
const AUTHORIZER_LAG_MS = 5000;

/** Gives the namespace its deployer, bound to the policy's role. A binding of that name that we did not make is kept. */
export async function bindDeployer(deployer: Deployer): Promise<void> {
  const { namespace, role, signal, own: kube } = deployer;
  const metadata = { namespace, name: DEPLOYER, labels: { [MANAGED_BY]: 'helm-tenancy' } };
  const existing = await kube.get<RoleBinding>(ROLE_BINDINGS, metadata, signal);
  const isKept = existing?.roleRef.name === role || existing?.metadata.labels?.[MANAGED_BY] !== 'helm-tenancy';
  if (existing === undefined || !isKept) await bind(metadata, existing, deployer);

  // The binding may be another release's work of a moment ago.
  const boundAt = existing && isKept ? Date.parse(existing.metadata.creationTimestamp ?? '') : kube.clock.now();
  const helmStorage = { verb: 'list', group: '', resource: 'secrets', namespace };
  for (let tries = 1; kube.clock.now() < boundAt + AUTHORIZER_LAG_MS && !(await deployer.may(helmStorage)); tries += 1)
    await pause(backoff(tries, 25, 500), signal);
}

async function bind(
  metadata: ObjectToWrite['metadata'],
  existing: RoleBinding | undefined,
  deployer: Deployer,
): Promise<void> {
  const { namespace, role, signal, own: kube } = deployer;
  const binding = {
    metadata,
    roleRef: { apiGroup: ROLE_BINDINGS.group, kind: 'ClusterRole', name: role },
    subjects: [{ kind: 'ServiceAccount', namespace, name: DEPLOYER }],
  };
  try {
    await kube.create(SERVICE_ACCOUNTS, { metadata, automountServiceAccountToken: false }, signal).catch(ignoring(409));
    if (existing !== undefined) {
      // A binding's role cannot be edited. The dry run keeps us from deleting one that we could not replace.
      await kube.dryRunCreate(ROLE_BINDINGS, namespace, binding, signal).catch(ignoring(409));
      await kube.delete(ROLE_BINDINGS, existing.metadata, signal).catch(ignoring(404, 409));
    }
    await kube.create(ROLE_BINDINGS, binding, signal).catch(ignoring(409));
  } catch (error) {
    if (!hasCode(error, 403, 404)) throw error;
    throw new ReleaseFailure(
      'Forbidden',
      `helm-tenancy cannot bind ClusterRole ${role} to this namespace's deployer. ` +
        `A cluster admin must create that role and give helm-tenancy the verb bind on it. The API server said: ${error.message.split('\n')[0]}`,
    );
  }
}
