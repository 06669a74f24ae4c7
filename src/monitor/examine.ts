import type { KubeObject } from '../api/object.ts';
import { Interrupted } from '../async/interrupted.ts';
import { apply } from '../deployer/apply.ts';
import type { Deployer } from '../deployer/deployer.ts';
import { isRefusedWrite, isStale } from '../deployer/refusal.ts';
import { healthOf } from '../deployer/workloads.ts';
import { comparable, differences, notContained } from '../manifest/differences.ts';
import { type HealthProblem, mustExist, runsOnce } from '../manifest/health.ts';
import { contradictions } from '../manifest/managed-fields.ts';
import { isRetired, type Located, refId } from '../manifest/refs.ts';
import type { Snapshot } from '../plan/snapshot.ts';
import type { ApplyStep } from '../plan/step.ts';

export type Drift = { state: 'missing' | 'taken' | 'unreadable' } | { state: 'changed'; fields: string[] };

/** How one live object is doing. It is empty when all is well. */
export interface Finding {
  drift?: Drift;
  problem?: HealthProblem;
}

const MOST_FIELDS = 8;

/** An object has drifted if applying what the release says of it would change it. Only the API server knows that for sure. */
export async function examine(
  located: Located,
  { snapshot, step, isIgnored }: { snapshot: Snapshot; step: ApplyStep | undefined; isIgnored: boolean },
  deployer: Deployer,
): Promise<Finding> {
  const { ref } = located;
  const live = snapshot.live.get(refId(ref));
  if (live === 'forbidden') return { drift: { state: 'unreadable' } };
  if (live === undefined) {
    const drift = isIgnored || runsOnce(ref) ? undefined : ({ state: 'missing' } as const);
    return { drift, problem: mustExist(ref) ? { state: 'NotFound', why: 'is missing' } : undefined };
  }
  const problem = await healthOf(live, deployer);
  if (isIgnored) return { problem };
  if (step === undefined) return { problem, drift: { state: 'taken' } };
  // A retired version had other fields.
  const fields = step.unchanged || isRetired(located) ? [] : await fieldsToChange(step, live, deployer);
  const named = fields.slice(0, MOST_FIELDS).map((field) => field.slice(0, 200));
  return { problem, drift: fields.length > 0 ? { state: 'changed', fields: named } : undefined };
}

async function fieldsToChange(step: ApplyStep, live: KubeObject, deployer: Deployer): Promise<string[]> {
  const contradicted = contradictions(step.body, live).map(({ path }) => path.join('.'));
  const applied = await apply(step, deployer, { dryRun: true, readOnly: true }).catch((error: unknown) => {
    if (isStale(error)) throw new Interrupted('an object has changed');
    if (isRefusedWrite(error)) return undefined;
    throw error;
  });
  // Where the API server will not say, the plain comparison has to do.
  const changed = applied?.result
    ? differences(comparable(live), comparable(applied.result))
    : notContained(comparable(step.body), live);
  return [...new Set([...changed, ...contradicted])];
}
