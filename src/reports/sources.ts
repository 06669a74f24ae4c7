import { NAMESPACES } from '../api/built-in.ts';
import type { KubeObject } from '../api/object.ts';
import { REFUSAL_LOG_NAME, REFUSAL_LOGS, type RefusalLog } from '../api/refusal-log.ts';
import { RELEASE_SUMMARIES } from '../api/release-summary.ts';
import type { ClaimKeeper } from '../keeper/claim-keeper.ts';
import { Reflector, type ReflectorOptions } from '../kube/reflector.ts';
import type { Policy } from '../policy/policy.ts';
import { shareTenant, slimNamespace } from '../policy/tenant.ts';
import { recentIn } from '../records/refusal-log.ts';
import type { NamespaceFacts } from './findings.ts';
import { type Listed, sharedAmong, slimSummary } from './listed-objects.ts';

export type Watching = Pick<ReflectorOptions<KubeObject>, 'kube' | 'log' | 'onChange'>;

/** The caches that reports are made from, beside the keeper's. */
export function reportSources(
  watching: Watching,
  keeper: Pick<ClaimKeeper, 'objects' | 'conflictsNow'>,
  policyNow: () => Policy,
) {
  const summaries = new Reflector<Listed>({ ...watching, resource: RELEASE_SUMMARIES, slim: slimSummary });
  const logs = new Reflector<RefusalLog>({ ...watching, resource: REFUSAL_LOGS });
  const namespaces = new Reflector<KubeObject>({
    ...watching,
    resource: NAMESPACES,
    selection: { metadataOnly: true },
    slim: (it) => slimNamespace(it, policyNow()),
  });

  /** For each namespace that has something to report. It makes no call. */
  function facts(policy: Policy): NamespaceFacts[] {
    const homeOf = ({ metadata }: KubeObject) => metadata.namespace;
    const objects = Map.groupBy(keeper.objects, homeOf);
    const conflicts = Map.groupBy(keeper.conflictsNow, ({ object }) => homeOf(object));
    const listed = Map.groupBy(summaries.values(), homeOf);
    const shared = Map.groupBy(sharedAmong([...summaries.values()]), ({ release }) => release.namespace);
    return [...namespaces.values()].flatMap(({ metadata }): NamespaceFacts | [] => {
      const { name: namespace, deletionTimestamp } = metadata;
      const refusals = recentIn(logs.get({ namespace, name: REFUSAL_LOG_NAME }), watching.kube.clock.now());
      if (deletionTimestamp || !(objects.has(namespace) || listed.has(namespace) || refusals.length > 0)) return [];
      const isSameTenant = (name: string) => shareTenant([metadata, namespaces.get({ name })?.metadata], policy);
      return {
        namespace,
        objects: objects.get(namespace) ?? [],
        byHand: (listed.get(namespace) ?? []).filter(({ isOwned }) => !isOwned).map((it) => it.metadata),
        conflicts: conflicts.get(namespace) ?? [],
        shared: shared.get(namespace) ?? [],
        refusals,
        mayName: (other) => policy.names.revealHolders || other === namespace || isSameTenant(other),
      };
    });
  }
  return { reflectors: [summaries, logs, namespaces], facts };
}
