import { isDeepStrictEqual } from 'node:util';
import type { ObjectRef } from '../../api/helm-release.ts';
import type { KubeObject } from '../../api/object.ts';
import { isHook, replacesLastRun, runsOn } from '../../manifest/hooks.ts';
import { whole } from '../../manifest/outline.ts';
import { isKept, isSpared } from '../../manifest/ownership.ts';
import { type Located, refId, without } from '../../manifest/refs.ts';
import { valueAt } from '../../naming/field-values.ts';
import { discardedForRetry } from '../../releases/apply/remove.ts';
import type { Deployer } from '../../releases/deployer.ts';
import { lossOnChange, lossOnDelete } from './data-loss.ts';
import type { Rehearsal } from './rehearse.ts';

export interface Effect extends ObjectRef {
  /** `replace` deletes and creates it, `leave` takes it out of the release but not the cluster, and `run` is a hook's. */
  change: 'add' | 'change' | 'replace' | 'delete' | 'leave' | 'run';
  dataLoss?: string;
}

/** With its objects in full, so it must not be printed. */
export interface RawChange extends Effect {
  before?: KubeObject;
  after?: KubeObject;
}

/** From the stored revision to the new rendering, in the order of the chart, and then what goes. */
export async function changesIn(rehearsal: Rehearsal, deployer: Deployer): Promise<RawChange[]> {
  const { action, objects, context, chart } = rehearsal;
  const stored = context.basis ?? context.failed;
  const [listed, hooks] = [stored?.objects ?? [], stored?.hooks ?? []];
  const earlier = new Map([...listed, ...hooks].map(({ ref, object }) => [refId(ref), object]));
  const discarded = context.failed ? discardedForRetry(context.failed, { objects, ...chart.source.chart }) : [];
  const regular = objects.filter(({ object }) => !isHook(object));
  const leaving = [...without(listed, regular), ...without(hooks, objects)];

  async function ofRendered(located: Located): Promise<RawChange | undefined> {
    const { ref, object } = located;
    const was = earlier.get(refId(ref));
    const both = { ...ref, before: was && whole(was), after: whole(object) };
    if (isHook(object)) {
      if (!runsOn(action === 'upgrade' ? action : 'install', object)) return undefined;
      const live = replacesLastRun(object) ? await deployer.read(ref) : undefined;
      return { ...both, change: 'run', dataLoss: live && lossOnDelete(live) };
    }
    if (was === undefined) return { ...both, change: 'add' };
    if (action !== 'reinstall' && isDeepStrictEqual(both.before, both.after)) return undefined;
    const live = await deployer.read(ref);
    if (action === 'reinstall' && live === undefined) return { ...both, before: undefined, change: 'add' };
    if (live !== undefined && without([located], discarded).length === 0 && !isSpared(live, deployer.namespace))
      return { ...both, change: 'replace', dataLoss: lossOnDelete(live) };
    if (isDeepStrictEqual(both.before, both.after)) return undefined;
    return { ...both, change: 'change', dataLoss: lossOnChange(live ?? whole(was), both.after) };
  }

  async function ofLeaving(located: Located): Promise<RawChange | undefined> {
    const { ref, object } = located;
    const [sighting] = await deployer.survey([located]);
    if (sighting?.state !== 'present' && sighting?.state !== 'forbidden') return undefined;
    // Someone may have marked it, or changed what it takes along, since it was applied.
    const live = (await deployer.read(ref)) ?? whole(object);
    const goes =
      action === 'reinstall'
        ? discarded.includes(located) && !isSpared(live, deployer.namespace)
        : !isHook(object) && !isKept(live);
    return goes
      ? { ...ref, change: 'delete', before: whole(object), dataLoss: lossOnDelete(live) }
      : { ...ref, change: 'leave' };
  }

  async function ofCrd({ ref, object }: Located): Promise<RawChange | undefined> {
    const [live, after] = [await deployer.read(ref), whole(object)];
    if (live === undefined) return { ...ref, change: 'add', after };
    // The server fills in defaults elsewhere.
    const [before, now] = [live, after].map((it) => ({
      ...after,
      spec: { versions: valueAt(it, 'spec', 'versions') },
    }));
    return isDeepStrictEqual(before, now) ? undefined : { ...ref, change: 'change', before, after: now };
  }

  const changes: (RawChange | undefined)[] = [];
  for (const crd of chart.crds.objects) changes.push(await ofCrd(crd));
  for (const located of objects) changes.push(await ofRendered(located));
  for (const located of leaving) changes.push(await ofLeaving(located));
  return changes.filter((it) => it !== undefined);
}
