import type { KubeObject } from '../api/object.ts';
import { digest } from './digest.ts';

export const OWNER_KIND_LABEL = 'helm-tenancy.dev/owner-kind';
export const OWNER_NAMESPACE_LABEL = 'helm-tenancy.dev/owner-namespace';
export const OWNER_NAME_LABEL = 'helm-tenancy.dev/owner-name';

/** Who a release, or an object placed for it, belongs to. It has no uid, so it survives a restore from backup. */
export interface OwnerMark {
  kind: string;
  namespace: string;
  /** As a label value: at most 63 characters. */
  name: string;
}

export function markOf({ kind, metadata: { namespace = '', name } }: KubeObject): OwnerMark {
  // No object's name contains "_", so a short name cannot pose as a long one.
  return { kind, namespace, name: name.length <= 63 ? name : `${name.slice(0, 30)}_${digest(name, 32)}` };
}

export function sameMark(a: OwnerMark | undefined, b: OwnerMark): boolean {
  return a?.kind === b.kind && a.namespace === b.namespace && a.name === b.name;
}

export function markLabels({ kind, namespace, name }: OwnerMark): Record<string, string> {
  return { [OWNER_KIND_LABEL]: kind, [OWNER_NAMESPACE_LABEL]: namespace, [OWNER_NAME_LABEL]: name };
}

export function markIn(labels: Record<string, string> = {}): OwnerMark | undefined {
  const name = labels[OWNER_NAME_LABEL];
  if (name === undefined) return undefined;
  return { kind: labels[OWNER_KIND_LABEL] ?? '', namespace: labels[OWNER_NAMESPACE_LABEL] ?? '', name };
}
