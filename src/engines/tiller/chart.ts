import { ReleaseFailure } from '../../api/failure.ts';
import type { KubeObject, ObjectMeta } from '../../api/object.ts';
import type { ChartFiles } from '../../charts/archive.ts';
import type { ReleaseRequest } from '../../deployer/request.ts';
import { HOOK_DELETE_POLICY, type Hook, objectsOf, withoutTests } from '../../manifest/hooks.ts';
import { withHelmOwnership } from '../../manifest/ownership.ts';
import { MIB } from '../../sandbox/limits.ts';
import type { Draft } from '../engine.ts';
import { marksOf } from '../notes.ts';
import { frozenChart } from './frozen-chart.ts';
import { checkSpelling, misreadingsOf } from './misreadings.ts';
import { BUSY_KEY, INSTALL_KEY } from './revision.ts';

// A revision holds its objects twice, a bridge holds two revisions' worth, and either must fit in one 20 MiB answer.
const MAX_PLAN_MIB = 4;
// Tiller first looks whether a hook is gone 2 s after deleting it, and may delete it before and after its run.
const HOOK_DELETION_SECONDS = 4;

/** The revision as a chart for Tiller, with the marks that Helm 3 would add by itself. `objects` stand for its own. */
export function chartFor(draft: Draft, objects: KubeObject[], { owner, options }: ReleaseRequest): ChartFiles {
  // Nobody has checked test hooks, and `helm test` would create them with Tiller's rights.
  const hooks = objectsOf(withoutTests(draft.hooks)).map(({ object }) => object);
  checkSpelling(misreadingsOf([...objects, ...hooks]), 'the chart');
  // Helm 3's default policy is added, or a hook would fail on its own last run, and no retry could ever succeed.
  const repeatable = (hook: KubeObject) => ({
    [HOOK_DELETE_POLICY]: 'before-hook-creation',
    ...hook.metadata.annotations,
  });
  const annotated = [...objects, ...hooks.map((it) => withAnnotations(it, repeatable(it)))].map((it) =>
    withAnnotations(it, withHelmOwnership(it, owner.release).metadata.annotations),
  );
  const chart = frozenChart(draft, annotated, {
    ...marksOf(draft, owner.mark),
    [INSTALL_KEY]: String(draft.action === 'install'),
    [BUSY_KEY]: String(busySeconds(draft.hooks, options)),
  });
  const bytes = [...chart.values(), ...draft.values].reduce((sum, part) => sum + Buffer.byteLength(part), 0);
  if (bytes <= MAX_PLAN_MIB * MIB) return chart;
  const message = `the rendered chart and its values are more than ${MAX_PLAN_MIB} MiB, too much for Tiller.`;
  throw new ReleaseFailure('LimitExceeded', message);
}

function withAnnotations(object: KubeObject, annotations: ObjectMeta['annotations']): KubeObject {
  return { ...object, metadata: { ...object.metadata, annotations } };
}

/** A hook can run both before and after the objects are applied, and a Job gets the whole timeout each time. */
export function busySeconds(hooks: Hook[], { wait, timeoutSeconds }: ReleaseRequest['options']): number {
  const runs = hooks.flatMap(({ objects, events }) => {
    const seconds = HOOK_DELETION_SECONDS + (objects.some(({ ref }) => ref.kind === 'Job') ? timeoutSeconds : 0);
    return ['pre-', 'post-'].filter((phase) => events.some((it) => it.startsWith(phase))).map(() => seconds);
  });
  return runs.reduce((sum, seconds) => sum + seconds, wait ? timeoutSeconds : 0);
}
