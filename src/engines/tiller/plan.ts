import type { KubeObject } from '../../api/object.ts';
import { markLabels } from '../../naming/owner-mark.ts';
import { HOOK_ANNOTATION, isHook, isTestHook } from '../../reconciler/objects/manifest.ts';
import { withHelmOwnership } from '../../reconciler/objects/ownership.ts';
import type { Plan, ReleaseRef, RunOptions, Source } from '../engine.ts';
import { frozenChart, INPUTS_KEY } from '../frozen-chart.ts';
import { BUSY_KEY } from './session.ts';

/** The plan as a chart for Tiller, with what Helm 3 would add by itself: the owner mark, and marks on the objects. */
export function sourceFor(release: ReleaseRef, plan: Plan, { wait, timeoutSeconds }: RunOptions): Source {
  // Nobody has checked test hooks, and `helm test` would create them with Tiller's rights.
  const objects = plan.objects.filter((object) => !isTestHook(object));
  const waits = objects.filter((object) => isHook(object) && object.kind === 'Job').length + Number(wait);
  const annotations = {
    ...(plan.rendering.metadata['annotations'] as object),
    ...markLabels(plan.owner),
    [INPUTS_KEY]: plan.inputs,
    [BUSY_KEY]: String(waits * timeoutSeconds),
  };
  const chart = frozenChart({
    ...plan,
    rendering: { ...plan.rendering, metadata: { ...plan.rendering.metadata, annotations } },
    objects: objects.map((object) => ({
      ...object,
      metadata: { ...object.metadata, annotations: annotationsOf(object) },
    })),
  });
  return { chart, values: plan.values };

  function annotationsOf(object: KubeObject): Record<string, string> | undefined {
    if (!isHook(object)) return withHelmOwnership(object, release).metadata.annotations;
    // Helm 3's default. Without it a hook fails on its own last run, and no retry can ever succeed.
    return { [`${HOOK_ANNOTATION}-delete-policy`]: 'before-hook-creation', ...object.metadata.annotations };
  }
}
