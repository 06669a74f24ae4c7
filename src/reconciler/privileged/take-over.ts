import { CRDS, MUTATING_WEBHOOKS } from '../../api/built-in.ts';
import { helmReleaseSpec } from '../../api/helm-release.ts';
import { WEBHOOK_CONFIGURATION_NAME } from '../../api/installation.ts';
import { RELEASE_CLAIMS } from '../../api/release-claim.ts';
import type { Revision } from '../../engines/engine.ts';
import type { PrivilegedRevision } from '../../engines/privileged.ts';
import { ignoring } from '../../kube/errors.ts';
import { sameMark } from '../../naming/owner-mark.ts';
import { explicitReleaseName } from '../../naming/release-name.ts';
import { storedObjects } from '../actions/stored.ts';
import { inputsDigest } from '../desired.ts';
import { placedOutside } from '../objects/located.ts';
import type { EnginePass } from '../pass.ts';

/** helm-crd marked nothing. This shows its revisions as marked to the object that it made them for, and to no other. */
export async function withTakeOver(pass: EnginePass, history: PrivilegedRevision[]): Promise<Revision[]> {
  const revisions = history.map(({ stuck: _stuck, legacy: _legacy, ...revision }): Revision => revision);
  const [latest] = history;
  if (latest?.legacy === undefined || latest.namespace !== pass.namespace || !(await isHeir(pass, history)))
    return revisions;
  const inputs = await inputsIfCurrent(pass, latest);
  return revisions.map((revision, index) => (index === 0 ? { ...revision, owner: pass.mark, inputs } : revision));
}

async function isHeir(pass: EnginePass, history: PrivilegedRevision[]): Promise<boolean> {
  const { object, mark } = pass;
  // A rollback to one of helm-crd's revisions has no mark either.
  const marked = history.find(({ owner }) => owner !== undefined);
  if (marked !== undefined) return sameMark(marked.owner, mark);

  const ready = object.status?.conditions?.find(({ type }) => type === 'Ready');
  if (ready?.reason === 'ReleaseNotOwned') return false;
  // We have reported this very revision as the object's. Condition times are cut to the second.
  const reported = history.find(({ number }) => number === object.status?.revision)?.legacy;
  if (reported && reported.deployedAt < Date.parse(ready?.lastTransitionTime ?? '') + 1000) return true;
  return predatesAdmission(pass);
}

async function predatesAdmission({ object, kube, signal }: EnginePass): Promise<boolean> {
  // The webhook fills in releaseName on every object that has a name.
  if (explicitReleaseName(object) === undefined && !('generateName' in object.metadata)) return true;
  const installed =
    (await kube.get(MUTATING_WEBHOOKS, { name: WEBHOOK_CONFIGURATION_NAME }, signal).catch(ignoring(403))) ??
    (await kube.get(CRDS, { name: `${RELEASE_CLAIMS.plural}.${RELEASE_CLAIMS.group}` }, signal));
  return Date.parse(object.metadata.creationTimestamp ?? '') <= Date.parse(installed?.metadata.creationTimestamp ?? '');
}

/** The spec's digest if the revision is what the spec asks for, so that taking it over writes nothing. */
async function inputsIfCurrent(pass: EnginePass, revision: PrivilegedRevision): Promise<string | undefined> {
  const { metadata, status } = pass.object;
  const spec = helmReleaseSpec.safeParse(pass.object.spec).data;
  const { legacy } = revision;
  if (spec === undefined || legacy === undefined || metadata.deletionTimestamp !== undefined) return undefined;
  // The record does not say which repository its chart came from, so any later edit counts as a change.
  const ready = status?.conditions?.find(({ type }) => type === 'Ready');
  const unedited = ready === undefined || (ready.status === 'True' && ready.observedGeneration === metadata.generation);
  const matches =
    legacy.chartName === spec.chartName &&
    legacy.chartVersion === (spec.version || legacy.chartVersion) &&
    legacy.values === (spec.values ?? '');
  if (!unedited || !matches || revision.status !== 'deployed') return undefined;
  if (status?.revision !== revision.number) {
    // Objects elsewhere have to pass the checks of an upgrade.
    const { objects, hooks } = await storedObjects(pass, revision);
    if (placedOutside(pass.namespace, [...objects, ...hooks]).length > 0) return undefined;
  }
  return inputsDigest(spec, spec.values ? [spec.values] : []);
}
