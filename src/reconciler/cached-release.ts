import {
  ADOPT_ANNOTATION,
  type Condition,
  FINALIZER,
  findCondition,
  type HelmRelease,
  REPAIR_ANNOTATION,
  RETRY_ANNOTATION,
  ROLLBACK_ANNOTATION,
  specField,
} from '../api/helm-release.ts';
import { digest } from '../naming/digest.ts';

/** Each job reads its object live, so the cache holds only what says when one is due, in a fixed number of bytes. */
export function slim(object: HelmRelease): HelmRelease {
  const { apiVersion, kind, metadata, spec, status } = object;
  const { namespace, name, uid, generation, resourceVersion, creationTimestamp, deletionTimestamp } = metadata;
  const digests = [ADOPT_ANNOTATION, RETRY_ANNOTATION, REPAIR_ANNOTATION, ROLLBACK_ANNOTATION].map((key) => [
    key,
    digest(metadata.annotations?.[key] ?? '', 8),
  ]);
  const finalizers = metadata.finalizers?.filter((it) => it === FINALIZER).slice(0, 1);
  const conditions = status?.conditions?.filter(isBadNews).slice(0, 4);
  return {
    apiVersion,
    kind,
    metadata: {
      namespace,
      name,
      uid,
      generation,
      resourceVersion,
      creationTimestamp,
      deletionTimestamp,
      finalizers,
      annotations: Object.fromEntries(digests) as Record<string, string>,
    },
    spec: {
      releaseName: spec?.releaseName,
      ...Object.fromEntries(
        (['targetNamespaces', 'suspend', 'deletionPolicy'] as const).map((it) => [it, specField(object, it)]),
      ),
    },
    status: {
      observedGeneration: status?.observedGeneration,
      conditions: conditions?.map((it) => ({ ...it, message: '' })),
    },
    // What only a pass follows.
    hasOtherInputs:
      [spec?.valuesFrom, spec?.interval, status?.placed].some((it) => it !== undefined) || spec?.protect === true,
  };
}

function isBadNews({ type, status }: Condition): boolean {
  return (
    { Ready: status !== 'True', Stalled: true, Drifted: status === 'True', Healthy: status === 'False' }[type] ?? false
  );
}

/** Leaves out the status, so that our own writes cause no pass. */
export function triggersOf({
  metadata: { uid, generation, deletionTimestamp, finalizers, annotations },
}: HelmRelease): string {
  return JSON.stringify([uid, generation, deletionTimestamp, finalizers, annotations]);
}

/** Whether it was Ready at its present spec. */
export function isSettled({ metadata, status }: HelmRelease): boolean {
  const isHeld = metadata.deletionTimestamp === undefined && metadata.finalizers?.length === 1;
  return isHeld && status?.observedGeneration === metadata.generation && findCondition(status, 'Ready') === undefined;
}

/** Whether a pass could find nothing to do that the monitor's look would not show. */
export function needsOnlyMonitor(object: HelmRelease): boolean {
  const asksForRollback = object.metadata.annotations?.[ROLLBACK_ANNOTATION] !== digest('', 8);
  return isSettled(object) && object['hasOtherInputs'] !== true && !asksForRollback;
}
