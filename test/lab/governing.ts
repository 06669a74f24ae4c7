import { VALIDATING_WEBHOOKS } from '../../src/api/built-in.ts';
import type { KubeObject } from '../../src/api/object.ts';
import { TENANCY_POLICIES, type TenancyPolicyStatus } from '../../src/api/tenancy-policy.ts';
import { pathOf } from '../../src/kube/client.ts';
import type { ForeignKind } from './governed.ts';
import { soon } from './tenant.ts';
import type { TestLab } from './test-lab.ts';
import { until } from './wait.ts';

type Served = Pick<ForeignKind, 'group' | 'plural' | 'crdName'>;

/** Installs other projects' kinds in a lab, and writes their objects as their users would. */
export class Governing {
  readonly #lab: TestLab;

  constructor(lab: TestLab) {
    this.#lab = lab;
  }

  /** Also lets whoever has the edit role write their objects. */
  async install(...kinds: ForeignKind[]): Promise<void> {
    const { cluster } = this.#lab;
    const roles = kinds.map((kind) => roleFor(kind, 'rbac.authorization.k8s.io/aggregate-to-edit', ['*']));
    await cluster.kubectl(['apply', '--filename=-'], {
      apiVersion: 'v1',
      kind: 'List',
      items: [...kinds.map((kind) => kind.crd()), ...roles],
    });
    await cluster.kubectl(['wait', '--for=condition=Established', ...kinds.map(({ crdName }) => `crd/${crdName}`)]);
    await cluster.editRoleCovers(kinds.at(-1)!.group);
  }

  /** Lets helm-tenancy read a kind that the policy adds. */
  async grant(kind: Served): Promise<void> {
    const role = roleFor(kind, 'helm-tenancy.dev/aggregate-to-governed', ['get', 'list', 'watch']);
    await this.#lab.cluster.kubectl(['apply', '--filename=-'], role);
  }

  /** Applies it as the user of its namespace, and resolves to what kubectl complains or warns of. */
  async apply(object: KubeObject, ...flags: string[]): Promise<string> {
    const user = object.metadata.namespace === undefined ? [] : [`--as=${object.metadata.namespace}`];
    const args = ['apply', '--filename=-', '--validate=false', ...user, ...flags];
    return (await this.#lab.cluster.tryKubectl(args, object)).stderr;
  }

  /** A merge patch, as the admin. */
  patch(kind: ForeignKind, path: string, body: object): Promise<KubeObject> {
    const headers = { 'content-type': 'application/merge-patch+json' };
    return this.#lab.cluster.admin.call({
      method: 'PATCH',
      path: pathOf(kind, kind.object(path).metadata),
      body,
      headers,
      signal: soon(),
    });
  }

  get(kind: ForeignKind, path: string): Promise<KubeObject | undefined> {
    return this.#lab.cluster.admin.get(kind, kind.object(path).metadata, soon());
  }

  delete(kind: ForeignKind, path: string): Promise<void> {
    return this.#lab.cluster.admin.delete(kind, kind.object(path).metadata, soon());
  }

  /** Waits until the policy's status has this reason, and these kinds these states. */
  status(reason: string, states: Record<string, string | undefined> = {}): Promise<TenancyPolicyStatus> {
    return until(`the policy to be ${reason}`, async () => {
      const policy = await this.#lab.cluster.admin.get(TENANCY_POLICIES, { name: 'default' }, soon());
      const status = policy?.['status'] as TenancyPolicyStatus;
      const matches = Object.entries(states).every(
        ([type, state]) => status.kinds?.find((it) => it.type === type)?.state === state,
      );
      if (
        status.observedGeneration === policy?.metadata.generation &&
        status.conditions?.[0]?.reason === reason &&
        matches
      )
        return status;
      throw new Error(JSON.stringify(status));
    });
  }

  async enforce(spec: object, states: Record<string, string | undefined> = {}): Promise<void> {
    await this.#lab.applyPolicy(spec);
    await this.status('InForce', states);
  }

  /** Those that claim names. The guards, which have paths of their own, are left out. */
  async webhooks(): Promise<any[]> {
    const configuration = await this.#lab.cluster.admin.get<any>(
      VALIDATING_WEBHOOKS,
      { name: 'helm-tenancy-governed' },
      soon(),
    );
    return (configuration.webhooks ?? []).filter(({ clientConfig }: any) => clientConfig.service.path === '/validate');
  }
}

function roleFor({ group, plural, crdName }: Served, label: string, verbs: string[]): object {
  return {
    apiVersion: 'rbac.authorization.k8s.io/v1',
    kind: 'ClusterRole',
    metadata: { name: `${crdName}-${label.split('-').at(-1)}`, labels: { [label]: 'true' } },
    rules: [{ apiGroups: [group], resources: [plural], verbs }],
  };
}
