import { AUTOSCALERS, PODS } from '../api/built-in.ts';
import type { ObjectRef } from '../api/helm-release.ts';
import { typeMetaOf } from '../api/object.ts';
import { ignoring } from '../kube/errors.ts';
import { deletesClaims, ordinalsOf } from '../manifest/data.ts';
import { type Located, type Named, refId, refsOf } from '../manifest/refs.ts';
import { valueAt } from '../naming/field-values.ts';
import { type Change, liveAt, type Snapshot } from '../plan/snapshot.ts';
import type { Deployer } from './deployer.ts';

// What, beside the chart, has a say in a workload's size.

const AUTOSCALER = typeMetaOf(AUTOSCALERS);

/** Pods outlive a StatefulSet that is deleted to be made again, by us or by hand, and the next one takes them over. */
export async function podsLeftOf(
  objects: Located[],
  live: Snapshot['live'],
  { kube, signal }: Deployer,
): Promise<Map<string, number>> {
  const left = new Map<string, number>();
  for (const { ref } of objects.filter(({ object }) => deletesClaims(object, 'whenScaled'))) {
    const set = liveAt({ live }, ref);
    const pods = set
      ? []
      : await kube.list(PODS, { namespace: ref.namespace, metadataOnly: true }, signal).catch(ignoring(403));
    const ordinals = (pods ?? []).flatMap(({ metadata }) => {
      const [, name, ordinal] = /^(.*)-(\d{1,4})$/.exec(metadata.name) ?? [];
      return name === ref.name && metadata.deletionTimestamp === undefined ? [Number(ordinal)] : [];
    });
    left.set(refId(ref), set ? ordinalsOf(set).start + ordinalsOf(set).count : Math.max(-1, ...ordinals) + 1);
  }
  return left;
}

/** The workloads among `objects` whose live size is an autoscaler's, and not the chart's. */
export async function autoscaledAmong(
  objects: Located[],
  leaving: Named[],
  live: Snapshot['live'],
  { target }: Change,
  deployer: Deployer,
): Promise<Set<string>> {
  const sizeOf = (object: unknown): unknown => valueAt(object, 'spec', 'replicas');
  const resized = objects.filter(
    ({ ref, object }) => (sizeOf(live.get(refId(ref))) ?? sizeOf(object)) !== sizeOf(object),
  );
  const autoscalers = target.objects
    .filter(({ ref }) => ref.kind === AUTOSCALERS.kind)
    .map(({ ref, object }) => ({ namespace: ref.namespace, object }));
  // Of the release's own autoscalers, what the change makes of them counts, and not what they are now.
  const own = new Set(refsOf([...target.objects, ...leaving]).map(refId));
  for (const namespace of new Set(resized.map(({ ref }) => ref.namespace))) {
    const listed = await deployer.kube.list(AUTOSCALERS, { namespace }, deployer.signal).catch(ignoring(403));
    const others = (listed ?? []).filter(
      ({ metadata: { name } }) => !own.has(refId({ ...AUTOSCALER, namespace, name })),
    );
    autoscalers.push(...others.map((object) => ({ namespace, object })));
  }
  const isTargeted = ({ kind, namespace, name }: ObjectRef): boolean =>
    autoscalers.some((it) => {
      const targeted = (field: string): unknown => valueAt(it.object, 'spec', 'scaleTargetRef', field);
      return it.namespace === namespace && targeted('kind') === kind && targeted('name') === name;
    });
  return new Set(refsOf(resized).filter(isTargeted).map(refId));
}
