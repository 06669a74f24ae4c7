import { NAMESPACES } from '../api/built-in.ts';
import { namespaceName } from '../api/fields.ts';
import type { Mode } from '../api/tenancy-policy.ts';
import type { KubeClient } from '../kube/client.ts';
import type { GovernedKind } from '../naming/governed-kind.ts';
import { type Labels, modeAmong, type NamespaceLookup, possibleModes, strictest } from '../policy/modes.ts';
import type { Policy } from '../policy/policy.ts';

/** Reads these namespaces live, for the pure rules that ask about them. */
export async function readNamespaces(kube: KubeClient, names: string[], signal: AbortSignal): Promise<NamespaceLookup> {
  const found = new Map<string, Labels>();
  const read = async (name: string): Promise<void> => {
    const namespace = await kube.get(NAMESPACES, { name }, signal);
    if (namespace !== undefined) found.set(name, namespace.metadata.labels ?? {});
  };
  await Promise.all([...new Set(names)].filter((name) => namespaceName.safeParse(name).success).map(read));
  return (name) => found.get(name);
}

/** Makes no call unless the mode depends on the namespace. If that cannot be read, the strictest applies. */
export async function liveMode(
  kube: KubeClient,
  { policy, kind, signal }: { policy: Policy; kind: GovernedKind; signal: AbortSignal },
  namespaces: string[],
): Promise<Mode> {
  const possible = possibleModes(policy.modes, kind);
  const lookup =
    possible.length > 1 ? await readNamespaces(kube, namespaces, signal).catch(() => undefined) : undefined;
  return lookup === undefined ? strictest(...possible) : modeAmong(policy.modes, kind, namespaces, lookup);
}
