import { ReleaseFailure } from '../api/failure.ts';
import type { KubeObject } from '../api/object.ts';
import { mapConcurrently } from '../async/map-concurrently.ts';
import { hasCode, messageOf } from '../kube/errors.ts';
import { refId } from '../manifest/refs.ts';
import { withoutSchemaErrors } from '../manifest/schema-errors.ts';
import { matchesObject } from '../manifest/spec-types.ts';
import { planOf } from '../plan/plan.ts';
import type { Snapshot } from '../plan/snapshot.ts';
import type { ApplyStep, Notice } from '../plan/step.ts';
import { hasOwnWebhook, stepsToTry } from '../plan/trials.ts';
import { apply, ignoredFieldsNotice } from './apply.ts';
import type { Deployer } from './deployer.ts';
import { isImmutable, isStale, refusedWrite } from './refusal.ts';

export interface Tried {
  /** With the objects that have to be made again, and without the fields that the API server does not take. */
  snapshot: Snapshot;
  notices: Notice[];
  failure?: ReleaseFailure;
}

/** Asks the API server about each object that would change. Nothing is written. */
export async function dryRun(snapshot: Snapshot, deployer: Deployer, { readOnly = false } = {}): Promise<Tried> {
  const plan = planOf(snapshot);
  const immutable = new Set(snapshot.immutable);
  const objects = [...snapshot.target.objects];
  const notices: Notice[] = [];

  async function attempt(step: ApplyStep): Promise<void> {
    try {
      const applied = await apply(step, deployer, { dryRun: true, readOnly });
      const mend = (it: KubeObject, complaint: string): KubeObject => withoutSchemaErrors(it, complaint)?.object ?? it;
      const { index = -1, object, source, ref, resource } = step;
      objects[index] = { object: applied.complaints.reduce(mend, object), source, ref, resource };
      notices.push(...[ignoredFieldsNotice(ref, applied) ?? []].flat());
    } catch (error) {
      // The real write has preconditions of its own.
      if (isStale(error)) return;
      if (!isImmutable(error) || !matchesObject(snapshot.rules.recreate, step.ref)) throw error;
      await checkCreatable(step, deployer);
      immutable.add(refId(step.ref));
    }
  }

  const failures = await mapConcurrently(stepsToTry(plan), (step) =>
    attempt(step)
      .catch(refusedWrite(step.ref))
      .catch((error: unknown) => (error instanceof ReleaseFailure ? error : Promise.reject(error))),
  );
  const failure = failures.find((it) => it instanceof ReleaseFailure && !(it.details.outage && hasOwnWebhook(plan)));
  return {
    snapshot: { ...snapshot, immutable, target: { ...snapshot.target, objects } },
    notices,
    failure: failure ?? undefined,
  };
}

/** Nothing is deleted for the sake of an object that could not be made. It is validated before its name is looked up. */
async function checkCreatable({ resource, ref, body }: ApplyStep, { kube, signal }: Deployer): Promise<void> {
  if (resource === undefined) return;
  // A quota still counts the old object, so its refusal says nothing.
  await kube.dryRunCreate(resource, ref.namespace, body, signal).catch((error: unknown) => {
    if (!hasCode(error, 409) && !/exceeded quota|already allocated/.test(messageOf(error))) throw error;
  });
}
