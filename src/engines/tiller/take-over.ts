import { CRDS, MUTATING_WEBHOOKS } from '../../api/built-in.ts';
import {
  adoptionOf,
  findCondition,
  type HelmRelease,
  type HelmReleaseSpec,
  helmReleaseSpec,
} from '../../api/helm-release.ts';
import { WEBHOOK_CONFIGURATION_NAME } from '../../api/installation.ts';
import { RELEASE_CLAIMS } from '../../api/release-claim.ts';
import { inputsDigest, loadValues } from '../../deployer/values.ts';
import type { KubeClient } from '../../kube/client.ts';
import { ignoring } from '../../kube/errors.ts';
import { compareValues } from '../../manifest/compare-values.ts';
import { allObjects } from '../../manifest/hooks.ts';
import { placedOutside } from '../../manifest/refs.ts';
import { markOf, sameMark } from '../../naming/owner-mark.ts';
import { explicitReleaseName } from '../../naming/release-name.ts';
import type { Revision } from '../../plan/revision.ts';
import type { Engine, EngineContext } from '../engine.ts';
import { helmVersionPicker } from '../helm/versions.ts';
import { yamlReader } from '../helm/yaml-reader.ts';

type Needs = EngineContext & Pick<Engine, 'content'>;

/**
 * helm-crd marked nothing, and Tiller cannot mark a revision afterwards. This shows such a revision as marked to the
 * object that helm-crd made it for, or that adopts it as it is, and to no other.
 */
export async function withTakeOver(history: Revision[], context: Needs): Promise<Revision[]> {
  const { object } = context.request;
  const [latest, ...older] = history;
  if (latest?.legacy === undefined || latest.namespace !== object.metadata.namespace) return history;
  const madeFor = await wasMadeFor(object, history, context);
  const adoptable = adoptionOf(object.metadata) !== false && latest.status === 'deployed';
  const inputs = madeFor || adoptable ? await inputsIfCurrent(object, latest, context) : undefined;
  return madeFor || inputs !== undefined ? [{ ...latest, owner: markOf(object), inputs }, ...older] : history;
}

async function wasMadeFor(object: HelmRelease, history: Revision[], context: Needs): Promise<boolean> {
  const status = context.status();
  // A rollback to one of helm-crd's revisions has no mark either.
  const marked = history.find(({ owner }) => owner !== undefined);
  if (marked !== undefined) return sameMark(marked.owner, markOf(object));

  const ready = findCondition(status, 'Ready');
  if (ready?.reason === 'ReleaseNotOwned') return false;
  // We have reported this very revision as the object's. Condition times are cut to the second.
  const reported = history.find(({ number }) => number === status.revision)?.legacy;
  if (reported && reported.deployedAt < Date.parse(ready?.lastTransitionTime ?? '') + 1000) return true;
  // helm-crd deployed in answer to the object. A restored object is younger than a release that it merely names.
  const cameFirst = Date.parse(object.metadata.creationTimestamp ?? '') <= (history[0]?.legacy?.deployedAt ?? 0);
  return cameFirst && predatesAdmission(object, context.deployer.own, context.deployer.signal);
}

async function predatesAdmission(object: HelmRelease, kube: KubeClient, signal: AbortSignal): Promise<boolean> {
  // The webhook fills in releaseName on every object that has a name.
  if (explicitReleaseName(object) === undefined && !('generateName' in object.metadata)) return true;
  const installed =
    (await kube.get(MUTATING_WEBHOOKS, { name: WEBHOOK_CONFIGURATION_NAME }, signal).catch(ignoring(403))) ??
    (await kube.get(CRDS, { name: `${RELEASE_CLAIMS.plural}.${RELEASE_CLAIMS.group}` }, signal));
  return Date.parse(object.metadata.creationTimestamp ?? '') <= Date.parse(installed?.metadata.creationTimestamp ?? '');
}

/** The spec's digest if the revision is what the spec asks for, so that taking it over writes nothing. */
async function inputsIfCurrent(object: HelmRelease, revision: Revision, context: Needs): Promise<string | undefined> {
  const { deployer, helm } = context;
  const spec = helmReleaseSpec.safeParse(object.spec).data;
  const { legacy } = revision;
  if (spec === undefined || legacy === undefined || object.metadata.deletionTimestamp !== undefined) return undefined;
  if (!(await hasSpecsChart(object, spec, revision, context))) return undefined;
  const { texts } = await loadValues(spec, context);
  const same =
    texts.join('\0') === legacy.values ||
    (await compareValues([legacy.values], texts, yamlReader(helm, deployer.signal))).same;
  return same ? inputsDigest(spec, texts) : undefined;
}

async function hasSpecsChart(
  { metadata }: HelmRelease,
  spec: HelmReleaseSpec,
  revision: Revision,
  context: Needs,
): Promise<boolean> {
  const { deployer, helm } = context;
  const status = context.status();
  if (status.revision === revision.number) {
    // The record does not say which repository its chart came from, so the status does.
    // If an older status lacks `takenOver`, Ready is trusted until the spec changes.
    const ready = findCondition(status, 'Ready');
    if (status.takenOver !== undefined) return status.takenOver === inputsDigest(spec, []);
    return ready?.status === 'True' && ready.observedGeneration === metadata.generation;
  }
  const { chartName, chartVersion = '' } = revision.legacy ?? {};
  if (chartName !== spec.chartName) return false;
  if (spec.version && (await helmVersionPicker(helm)([chartVersion], spec.version, deployer.signal)) === undefined)
    return false;
  // Objects elsewhere have to pass the checks of an upgrade.
  return placedOutside(metadata.namespace, allObjects(await context.content(revision))).length === 0;
}
