import { awaitGone } from '../deployer/await-gone.ts';
import { writeCrds } from '../deployer/crds.ts';
import type { Source } from '../engines/engine.ts';
import { objectsOf } from '../manifest/hooks.ts';
import { describeAll, isRetired, without } from '../manifest/refs.ts';
import type { Revision } from '../plan/revision.ts';
import { stepsOf } from '../plan/step.ts';
import { awaitDependencies } from './dependencies.ts';
import type { Desired } from './desired.ts';
import { isAdoptedAsItIs, type Proposal, propose, retiredIn, vet } from './propose.ts';
import { chartIdOf, historyOf, type Pass } from './release.ts';
import { asFailure } from './report/failures.ts';
import { LOOK_AGAIN, type Outcome, progressing } from './report/outcomes.ts';
import { begin, isOutdated } from './revise.ts';

/** Installs, upgrades or adopts. Resolves to an outcome if the pass ends here. `newer` is a chart that spec.interval found. */
export async function deploy(
  desired: Desired,
  seen: Revision[],
  pass: Pass,
  newer?: Source,
): Promise<Outcome | undefined> {
  const { engine, reporter } = pass;
  const blockedBy = await awaitDependencies(pass);
  if (blockedBy !== undefined) return blockedBy;

  let history = seen;
  let proposal = await propose(desired, history, pass, { source: newer });
  const { source } = proposal;
  await warnOfTrimmedSchemas(source, pass);
  await vet(proposal, pass);
  if (proposal.snapshot.crds?.objects.length || retiredIn(proposal)) {
    if (await isOutdated(history, pass)) return LOOK_AGAIN;
    await prepareCluster(proposal, pass);
    history = await historyOf(pass);
    proposal = await propose(desired, history, pass, { source, crdsWritten: true });
    await vet(proposal, pass);
  }
  const { draft, snapshot, plan, adoption, failure } = proposal;
  if (failure !== undefined) throw failure;

  if (adoption !== undefined && isAdoptedAsItIs(proposal, pass)) {
    if (await isOutdated(history, pass)) return LOOK_AGAIN;
    const { revision } = adoption.stored;
    const done = `Adopted ${pass.request.owner.release.name} as it is, at revision ${revision.number}.`;
    await reporter.perform({ action: 'adopt', chart: chartIdOf(draft), done }, async () =>
      engine.mark?.(revision, desired.inputs),
    );
    return undefined;
  }
  // What `lookup` found may be going too, so the chart is rendered again once it has.
  const [going] = without(stepsOf(plan, 'await-gone'), [...stepsOf(plan, 'delete'), ...objectsOf(draft.hooks)]);
  if (going !== undefined)
    return progressing((await awaitGone(going.ref, pass)) ?? { message: 'Rendering again.', leftMs: 0 });
  return begin(draft, snapshot, history, pass, newer && { newestTried: newer.chart.chartVersion });
}

/** What has to come before the rendering that counts. It is written only once all else has passed its checks. */
async function prepareCluster(proposal: Proposal, pass: Pass): Promise<void> {
  const { draft, snapshot } = proposal;
  const { crds } = snapshot;
  if (crds?.objects.length) {
    const done = `Applied ${describeAll(crds.objects)}.`;
    // The files in crds/ are not templates, so no value is in them.
    await pass.reporter.perform({ action: 'apply-crds', chart: chartIdOf(draft), done }, () =>
      writeCrds(crds, pass).catch((error: unknown) =>
        Promise.reject(asFailure('ApplyFailed')(error).with({ secretInputs: false })),
      ),
    );
  }
  const retired = retiredIn(proposal);
  if (retired === undefined) return;
  const done = `Took retired API versions out of the record, for ${describeAll(retired.objects.filter(isRetired))}.`;
  await pass.reporter.perform({ action: 'migrate', chart: chartIdOf(retired), done }, () =>
    pass.engine.replaceRetiredApis(retired),
  );
}

async function warnOfTrimmedSchemas(source: Source | undefined, { reporter }: Pass): Promise<void> {
  const trimmed = source?.chart.trimmedSchemas.slice(0, 3) ?? [];
  if (trimmed.length > 0)
    await reporter.warn(
      'SchemaReferenceIgnored',
      `${trimmed.join(', ')} refers to other files or URLs. Those parts were not fetched or applied.`,
    );
}
