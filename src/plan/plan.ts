import { grantAdvice } from '../api/deployer.ts';
import { ReleaseFailure } from '../api/failure.ts';
import { allObjects, hooksOn, objectsOf } from '../manifest/hooks.ts';
import { describeAll, type Located, type Named, refsOf, unlessData, without } from '../manifest/refs.ts';
import { applySteps } from './apply-steps.ts';
import { dataAtRisk } from './consent.ts';
import { deleteSteps } from './delete-steps.ts';
import { hookSteps } from './hook-steps.ts';
import { standings } from './ownership.ts';
import { joined, type Parts } from './parts.ts';
import type { Notes } from './revision.ts';
import { eventsOf, hooksToRun, isRevision, liveAt, type Snapshot } from './snapshot.ts';
import { type Plan, type Step, stepsOf } from './step.ts';

/** The steps that are left of a change, in Helm's order, or why none may be taken. It is pure. */
export function planOf(snapshot: Snapshot): Plan {
  const { target, rules, progress } = snapshot;
  const standingOf = standings(snapshot);
  const { pre, post } = eventsOf(snapshot);
  const stage = (id: string, ...steps: Step[]): Partial<Parts> => ({
    steps: progress.done.includes(id) ? [] : [...steps, { step: 'done', id }],
  });
  const hasHooks = (event: string | undefined): boolean => hooksOn(event ?? '', target.hooks).length > 0;
  const workloads = refsOf(target.objects).filter(rules.isAwaited);

  const { steps, last, conflicts, atRisk } = joined([
    ...hookSteps(pre, snapshot, standingOf),
    hasHooks(pre) && isRevision(snapshot) ? stage('dry-run', { step: 'dry-run' }) : {},
    ...applySteps(snapshot, standingOf),
    ...deleteSteps(snapshot, standingOf),
    stage('objects'),
    // Without a hook after it, the wait comes once the revision is recorded as deployed.
    hasHooks(post) && workloads.length > 0 ? stage('workloads', { step: 'await-workloads', workloads }) : {},
    ...hookSteps(post, snapshot, standingOf),
  ]);

  const managed = isRevision(snapshot)
    ? allObjects(target, rules)
    : [...target.objects, ...objectsOf(hooksToRun(snapshot))];
  const refusal =
    unserved(managed) ??
    outOfReach([...(snapshot.crds?.objects ?? []), ...managed], snapshot) ??
    (conflicts.length > 0 ? objectConflict(conflicts, snapshot) : undefined) ??
    (atRisk.length > 0 ? dataAtRisk(atRisk, snapshot) : undefined);
  return { steps, last, conflicts, managed: without(managed, conflicts), refusal };
}

/** What the record has to say before the first step, so that neither a crash nor a rollback needs to guess. */
export function notesFor(snapshot: Snapshot, plan: Plan): Pick<Notes, 'preexisting' | 'dropped'> {
  const { target, earlier } = snapshot;
  const unsettled = earlier.filter(({ revision }) => revision.status !== 'deployed');
  const found = without(
    target.objects,
    earlier.flatMap(({ objects }) => objects),
  );
  const uids = found.flatMap(({ ref }) => liveAt(snapshot, ref)?.metadata.uid ?? []);
  // The record of a revision that failed may be replaced or pruned before its objects are gone.
  const going = [...plan.last, ...(unsettled.length > 0 ? stepsOf(plan, 'delete').filter((it) => !it.replaced) : [])];
  return {
    preexisting: [...new Set([...uids, ...unsettled.flatMap(({ preexisting }) => preexisting)])],
    dropped: going.flatMap(({ ref, live }) => (live?.metadata.uid ? [{ ...ref, uid: live.metadata.uid }] : [])),
  };
}

function unserved(objects: Located[]): ReleaseFailure | undefined {
  const { apiVersion, kind } = objects.find(({ resource }) => resource === undefined)?.ref ?? {};
  if (apiVersion === undefined || kind === undefined) return undefined;
  return new ReleaseFailure(
    'RenderFailed',
    `the cluster does not serve ${apiVersion} ${kind}, which the chart uses. ` +
      'Install its CRD first, or use a newer chart if Kubernetes has removed that API.',
    { needsKind: { apiVersion, kind } },
  );
}

/** The deployer may have rights in a namespace for another release's sake. This release must still list it in `targetNamespaces`. */
function outOfReach(objects: Located[], { rules, owner }: Snapshot): ReleaseFailure | undefined {
  const outside = objects.filter(({ ref }) => ref.namespace !== undefined && !rules.namespaces.includes(ref.namespace));
  const first = outside[0]?.ref;
  if (first === undefined) return undefined;
  return new ReleaseFailure(
    'Forbidden',
    `the chart places ${describeAll(outside)} outside this release's namespaces. Nothing was applied. ` +
      `To allow it, list ${first.namespace} in spec.targetNamespaces. ${grantAdvice(owner.release.namespace, owner.name)}`,
  );
}

function objectConflict(conflicts: Named[], { action }: Snapshot): ReleaseFailure {
  return new ReleaseFailure(
    'ObjectConflict',
    `the ${action} would overwrite ${describeAll(conflicts)}, which this release does not own, so it was stopped. ` +
      `Give the chart other names, or turn that part of it off${unlessData(conflicts, ', or remove what is in the way')}.`,
  );
}
