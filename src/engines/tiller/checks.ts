import { ReleaseFailure } from '../../api/failure.ts';
import type { HelmReleaseSpec } from '../../api/helm-release.ts';
import { RESOURCE_POLICY } from '../../manifest/data.ts';
import { objectsOf } from '../../manifest/hooks.ts';
import { isKept } from '../../manifest/ownership.ts';
import { among, describeAll, type Located, unlessData, without } from '../../manifest/refs.ts';
import { dataAtRisk, lossOnDelete } from '../../plan/consent.ts';
import { standings } from '../../plan/ownership.ts';
import type { Snapshot } from '../../plan/snapshot.ts';
import { type LeaveStep, type Plan, stepsOf } from '../../plan/step.ts';

// Tiller overwrites and deletes by name, whatever the plan says. These find what it would wrongly take along.

/** The objects that the plan leaves behind and that Tiller would not. An upgrade looks for `keep` on the live object, and a purge in the manifest. */
export function doomedByTiller(plan: Plan, by: 'upgrade' | 'purge'): LeaveStep[] {
  const isSpared = ({ live, object }: LeaveStep): boolean =>
    by === 'upgrade' ? isKept(live) : object !== undefined && isKept(object);
  return stepsOf(plan, 'leave').filter((it) => it.object !== undefined && !isSpared(it));
}

export function wouldDelete(doomed: LeaveStep[], snapshot: Snapshot): ReleaseFailure {
  const atRisk = doomed.flatMap(({ ref, live, because }) => {
    const data = because === 'data' ? lossOnDelete(live, snapshot) : undefined;
    return data === undefined ? [] : [{ ref, data }];
  });
  if (atRisk.length > 0) return dataAtRisk(atRisk, snapshot);
  return new ReleaseFailure(
    'ObjectConflict',
    `Tiller would delete ${describeAll(doomed)}, which is not this release's to delete. Nothing was changed. ` +
      `Annotate it with ${RESOURCE_POLICY}=keep${unlessData(doomed, ', or remove it')}.`,
  );
}

/** The hooks' objects that the plan leaves as they are, since they hold data. Tiller would replace them. */
export function hooksLeftAlone(plan: Plan): Located[] {
  return without(objectsOf(stepsOf(plan, 'await-hook').map(({ hook }) => hook)), stepsOf(plan, 'apply'));
}

/** Refuses what only an engine that applies object by object can do. */
export function checkForTiller(snapshot: Snapshot, plan: Plan): void {
  const standingOf = standings(snapshot);
  const offered = stepsOf(plan, 'apply').filter(({ live }) => live !== undefined && standingOf(live) === 'offered');
  if (offered.length > 0)
    throw new ReleaseFailure(
      'ObjectConflict',
      `Tiller cannot take ${describeAll(offered)}, which was handed over. Nothing was changed.`,
    );
  // A revision that failed can be replaced by one without the object. The one that is deployed cannot.
  const deployed = snapshot.earlier
    .filter(({ revision }) => revision.status === 'deployed')
    .flatMap(({ objects }) => objects);
  const foreign = doomedByTiller(plan, 'upgrade').filter(({ because }) => because === 'foreign');
  const doomed = among(foreign, deployed);
  if (doomed.length > 0 && snapshot.action !== 'rollback') throw wouldDelete(doomed, snapshot);
}

export function checkSpecForTiller(spec: HelmReleaseSpec): void {
  const unsupported = [
    spec.test && 'spec.test: Tiller would create the test hooks unchecked, with its own rights',
    spec.recreate?.length && 'spec.recreate: Tiller applies a revision in one call, which no delete can be put into',
    spec.waitFor?.length && 'spec.waitFor: Tiller runs post hooks after a wait of its own, which knows no other types',
  ].find(Boolean);
  if (unsupported) throw new ReleaseFailure('InvalidSpec', `${unsupported}. Remove that field, or convert to Helm.`);
}
