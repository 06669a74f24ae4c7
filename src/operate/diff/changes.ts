import { isDeepStrictEqual } from 'node:util';
import type { ObjectRef } from '../../api/helm-release.ts';
import type { KubeObject } from '../../api/object.ts';
import { mapConcurrently } from '../../async/map-concurrently.ts';
import type { Deployer } from '../../deployer/deployer.ts';
import { hooksOn, objectsOf } from '../../manifest/hooks.ts';
import { type Located, refId } from '../../manifest/refs.ts';
import { valueAt } from '../../naming/field-values.ts';
import { planOf } from '../../plan/plan.ts';
import type { Snapshot } from '../../plan/snapshot.ts';
import { type ApplyStep, stepsOf } from '../../plan/step.ts';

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

/** A plan's steps as changes from the stored revision to the new one, in the order in which they would be made. */
export async function changesIn(snapshot: Snapshot, deployer: Deployer): Promise<RawChange[]> {
  const plan = planOf(snapshot);
  const stored = snapshot.earlier.at(-1);
  const listed = new Map(
    stored && [...objectsOf(stored.hooks), ...stored.objects].map(({ ref, object }) => [refId(ref), object]),
  );
  const replaced = new Map(stepsOf(plan, 'delete').flatMap((it) => (it.replaced ? [[refId(it.ref), it]] : [])));
  const late = new Map(plan.last.map((it) => [refId(it.ref), it]));

  function ofApply({ ref, object: after, live, index, data }: ApplyStep): RawChange[] {
    const id = refId(ref);
    const both = {
      ...ref,
      before: listed.get(id),
      after,
      dataLoss: (data ?? late.get(id)?.data ?? replaced.get(id)?.data)?.why,
    };
    if (index === undefined) return [{ ...both, change: 'run' }];
    if (replaced.has(id)) return [{ ...both, change: 'replace' }];
    if (both.before === undefined || live === undefined) return [{ ...both, before: undefined, change: 'add' }];
    return isDeepStrictEqual(both.before, after) && both.dataLoss === undefined ? [] : [{ ...both, change: 'change' }];
  }

  const changes = [...plan.steps, ...plan.last.filter(({ step }) => step === 'delete')].flatMap((step): RawChange[] => {
    if (step.step === 'apply') return ofApply(step);
    if (step.step === 'leave') return [{ ...step.ref, change: 'leave' }];
    if (step.step !== 'delete' || step.replaced) return [];
    return [{ ...step.ref, change: 'delete', before: step.object, dataLoss: step.data?.why }];
  });
  const crds = await mapConcurrently(snapshot.crds?.objects ?? [], (crd) => changeOfCrd(crd, deployer));
  // Tests are a plan of their own, which is made once the revision has come up.
  const tests = objectsOf(snapshot.rules.test ? hooksOn('test', snapshot.target.hooks) : []).map(
    ({ ref, object }): RawChange => ({ ...ref, change: 'run', before: listed.get(refId(ref)), after: object }),
  );
  return [...crds.flat(), ...changes, ...tests];
}

async function changeOfCrd({ ref, object: after }: Located, deployer: Deployer): Promise<RawChange[]> {
  const live = await deployer.read(ref);
  if (live === undefined) return [{ ...ref, change: 'add', after }];
  // The server fills in defaults elsewhere.
  const [before, now] = [live, after].map((it) => ({ ...after, spec: { versions: valueAt(it, 'spec', 'versions') } }));
  return isDeepStrictEqual(before, now) ? [] : [{ ...ref, change: 'change', before, after: now }];
}
