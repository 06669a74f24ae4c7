import type { Change } from './snapshot.ts';
import { type Need, type Plan, stepsOf } from './step.ts';

/** What a release does to an object over its life. A server-side apply that creates one needs `patch` too. */
export const MANAGE_VERBS = ['create', 'get', 'patch', 'delete'];

/** The rights that a plan takes. The reconciler asks for them before it writes, and `grant` prints them. */
export function needsOf({ crds }: Pick<Change, 'crds'>, plan: Plan): Need[] {
  const going = [...stepsOf(plan, 'delete'), ...plan.last.filter(({ step }) => step === 'delete')];
  return [
    { objects: crds?.objects ?? [], verbs: crds?.replace ? ['create', 'get', 'update'] : ['create'] },
    // No role can name an object whose name is generated.
    {
      objects: plan.managed.map((it) =>
        'generateName' in it.object.metadata ? { ...it, ref: { ...it.ref, name: '' } } : it,
      ),
      verbs: MANAGE_VERBS,
    },
    { objects: going, verbs: ['get', 'delete'] },
  ];
}
