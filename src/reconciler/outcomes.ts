import { ADOPT_ANNOTATION, type HelmReleaseSpec } from '../api/helm-release.ts';
import type { Revision } from '../engines/engine.ts';
import { OWNER_NAME_LABEL } from '../naming/owner-mark.ts';
import { restorePlaced } from './actions/restore.ts';
import { storedObjects } from './actions/stored.ts';
import { placedOutside } from './objects/located.ts';
import { namespaceIsGone } from './objects/survey.ts';
import { type EnginePass, report } from './pass.ts';
import type { StatusFields } from './status.ts';
import type { Interest } from './subscriptions.ts';

export function watchPlaced({ subscriptions, object, namespace, release }: EnginePass, interests: Interest[]): void {
  subscriptions.set({ uid: object.metadata.uid, namespace, releaseName: release.name, topic: 'placed' }, interests);
}

export async function reportMissingTarget(
  pass: EnginePass,
  { targetNamespaces = [] }: HelmReleaseSpec,
): Promise<boolean> {
  for (const target of targetNamespaces) {
    if (!(await namespaceIsGone(pass, target))) continue;
    const message =
      `target namespace ${target} is gone or being deleted. Its objects come back once it exists and its admin has ` +
      'granted the deployer again. To do without it, remove it from spec.targetNamespaces.';
    watchPlaced(pass, []);
    await report(pass, { status: 'False', reason: 'TargetNamespaceMissing', message }, { failures: undefined });
    return true;
  }
  return false;
}

export async function reportForeign(pass: EnginePass, { owner, namespace }: Revision): Promise<void> {
  const { name } = pass.release;
  const adopt = `annotate this object with ${ADOPT_ANNOTATION}: "true"`;
  let message = `release ${name} exists and this object did not install it, so it was left alone. To take it over, ${adopt}.`;
  if (namespace !== pass.namespace) {
    message = `release ${name} exists in another namespace, so it was left alone. Recreate this object with another spec.releaseName.`;
  } else if (owner !== undefined) {
    message =
      `release ${name} belongs to ${owner.kind} ${owner.namespace}/${owner.name}, so it was left alone. ` +
      `To take it over, remove its mark ${OWNER_NAME_LABEL} and ${adopt}.`;
  }
  const cleared = { failures: undefined, revision: undefined, chartVersion: undefined, placed: undefined };
  watchPlaced(pass, []);
  await report(pass, { status: 'False', reason: 'ReleaseNotOwned', message }, cleared);
}

export async function reportDeployed(pass: EnginePass, latest: Revision): Promise<void> {
  const { status = {} } = pass.object;
  const fields: StatusFields = { revision: latest.number, chartVersion: status.chartVersion, failures: undefined };
  // The record is large, so it is read only when the status does not already say all that it would.
  if (status.revision !== latest.number || status.placed !== undefined) {
    const stored = await storedObjects(pass, latest);
    const placed = placedOutside(pass.namespace, [...stored.objects, ...stored.hooks]);
    Object.assign(fields, { chartVersion: stored.chartVersion, placed: placed.length > 0 ? placed : undefined });
    watchPlaced(pass, await restorePlaced(pass, stored));
  }
  const message = `Release ${pass.release.name} is deployed at revision ${latest.number}.`;
  await report(pass, { status: 'True', reason: 'Deployed', message }, fields);
}
