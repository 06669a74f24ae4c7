import { HELM_RELEASES, type HelmRelease } from '../api/helm-release.ts';
import { type Following, follow } from './follow.ts';
import { mergePatch } from './session.ts';

/** Resolves once the reconciler has seen it, since only then is it safe to run Helm by hand. */
export async function suspend({ metadata }: HelmRelease, session: Following): Promise<HelmRelease> {
  return follow(await mergePatch(HELM_RELEASES, metadata, { spec: { suspend: true } }, session), session);
}

/** Resolves once the release has been brought to its spec, or that has failed. */
export async function resume({ metadata }: HelmRelease, session: Following): Promise<HelmRelease> {
  return follow(await mergePatch(HELM_RELEASES, metadata, { spec: { suspend: null } }, session), session);
}
