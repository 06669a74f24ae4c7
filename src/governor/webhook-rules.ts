import type { Adapter } from '../naming/adapter.ts';
import { digest } from '../naming/digest.ts';
import { type GovernedKind, typeOf } from '../naming/governed-kind.ts';
import { HAND_OVER_FIELD } from '../naming/hand-over.ts';
import { possibleModes } from '../policy/modes.ts';
import type { Policy } from '../policy/policy.ts';

/** A governed kind that the API server has, or will have, under this plural. */
export interface Registrable {
  kind: GovernedKind;
  plural: string;
}

/** The webhooks that claim the governed kinds' names, each without its clientConfig. */
export function webhooksFor(policy: Policy, kinds: Registrable[], ownNamespace: string): object[] {
  return kinds.flatMap(({ kind, plural }) => {
    const webhook = (name: string, failsClosed: boolean, only?: string): object => ({
      name: webhookName(kind, name),
      admissionReviewVersions: ['v1'],
      namespaceSelector: outside(ownNamespace),
      failurePolicy: failsClosed ? 'Fail' : 'Ignore',
      timeoutSeconds: failsClosed ? 15 : 5,
      sideEffects: 'NoneOnDryRun',
      rules: [ruleFor({ kind, plural }, 'CREATE', 'UPDATE')],
      matchConditions: [...conditionsFor(kind), ...(only === undefined ? [] : [{ name: 'urgency', expression: only }])],
    });
    // A kind that is never refused is not held up by an outage of ours either.
    const enforced = possibleModes(policy.modes, kind).includes('Enforce');
    const { urgentWhen } = kind;
    if (!enforced || urgentWhen === undefined) return [webhook(plural, enforced)];
    // Tenants can call any object urgent, so those are still checked whenever we answer.
    return [webhook(plural, true, `!(${urgentWhen})`), webhook(`urgent.${plural}`, false, urgentWhen)];
  });
}

/** Whatever installs us must not need us. */
export function outside(ownNamespace: string): object {
  return { matchExpressions: [{ key: 'kubernetes.io/metadata.name', operator: 'NotIn', values: [ownNamespace] }] };
}

export function ruleFor({ kind, plural }: Registrable, ...operations: string[]): object {
  return { apiGroups: [kind.group], apiVersions: [kind.version ?? '*'], resources: [plural], operations };
}

function webhookName(kind: Adapter, prefix: string): string {
  const name = `${prefix}.${kind.group || 'core'}.helm-tenancy.dev`;
  return name.length <= 253 ? name : `${digest(typeOf(kind), 16)}.helm-tenancy.dev`;
}

/** Status writes, finalizers and ordinary upgrades change no name, and so never wait for the webhook. */
function conditionsFor({ inputs, requires }: Adapter): { name: string; expression: string }[] {
  const mayChangeName = new Set([
    "request.operation == 'CREATE'",
    ...[...inputs, HAND_OVER_FIELD].map(changed),
    `(${select('object', HAND_OVER_FIELD)}.hasValue() && ${changed(['spec'])})`,
  ]);
  return [
    { name: 'may-change-a-name', expression: [...mayChangeName].join(' || ') },
    ...(requires === undefined
      ? []
      : [{ name: 'names-a-release', expression: `${select('object', requires)}.hasValue()` }]),
  ];
}

export function changed(path: string[]): string {
  return `${select('object', path)} != ${select('oldObject', path)}`;
}

export function select(root: string, path: string[]): string {
  return root + path.map((step) => `[?${JSON.stringify(step)}]`).join('');
}
