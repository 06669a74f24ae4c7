import { ADOPT_ANNOTATION, HELM_RELEASES, type HelmRelease } from '../api/helm-release.ts';
import { messageOf } from '../kube/errors.ts';
import { allObjects } from '../manifest/hooks.ts';
import { placedOutside } from '../manifest/refs.ts';
import { releaseNameProblem } from '../naming/release-name.ts';
import { desiredOf } from '../releases/desired.ts';
import type { OpenedRelease } from '../releases/release.ts';
import { fetchSource } from '../releases/render.ts';
import { type HelmSession, withRelease } from './helm-session.ts';
import { draftHelmRelease, refusalOf } from './session.ts';
import { tableIn, valuesYaml } from './values-flags.ts';

export interface Adoption {
  releaseName: string;
  /** Of the HelmRelease. Default: the release's. */
  name?: string;
  /** Helm does not record where a chart came from. */
  repo?: string;
}

/** The HelmRelease that takes a release over as it is, and leaves it again if a revert in Git deletes the object. Nothing is written. */
export async function adopt(
  { releaseName, name = releaseName, repo }: Adoption,
  session: HelmSession,
): Promise<HelmRelease> {
  const { namespace, kube, signal, warn } = session;
  const problem = releaseNameProblem(releaseName);
  if (problem !== undefined) throw new Error(`that is not a release name: ${problem}`);
  const metadata = { name, namespace, annotations: { [ADOPT_ANNOTATION]: 'true' } };
  const found = await withRelease(draftHelmRelease(metadata, { releaseName }), session, specOfRelease);
  const object = draftHelmRelease(metadata, { releaseName, repoUrl: repo, ...found, deletionPolicy: 'Orphan' });

  if (found.values !== undefined)
    warn('spec.values holds all that the release was given. Move any password to a Secret, with spec.valuesFrom.');
  await withRelease(object, session, async (release) => fetchSource(await desiredOf(release), release)).catch(
    (error: unknown) =>
      warn(`Helm does not record where a chart came from, so check --repo and spec.auth: ${messageOf(error)}`),
  );
  const { resourceVersion } = (await kube.getMetadata(HELM_RELEASES, metadata, signal)) ?? {};
  const refusal = await refusalOf({ ...object, metadata: { ...object.metadata, resourceVersion } }, session);
  if (refusal !== undefined) warn(`applying this would be refused: ${refusal}`);
  return object;
}

async function specOfRelease({ engine, request }: OpenedRelease) {
  const { release } = request.owner;
  const { namespace } = release;
  const [latest] = await engine.history();
  if (latest?.namespace !== namespace) throw new Error(`namespace ${namespace} has no release ${release.name}`);
  const { owner, status } = latest;
  if (owner !== undefined)
    throw new Error(`release ${release.name} already belongs to ${owner.kind} ${owner.namespace}/${owner.name}`);
  if (status !== 'deployed')
    throw new Error(
      `the newest revision of ${release.name} is ${status}, so adopting it would change it. Roll it back or upgrade it first`,
    );

  const stored = await engine.content(latest);
  const [text = ''] = stored.values;
  const table = tableIn({ origin: `the record of ${release.name}'s values`, text });
  const targets = new Set(placedOutside(namespace, allObjects(stored)).flatMap((ref) => ref.namespace ?? []));
  return {
    chartName: stored.chart.metadata.name,
    version: stored.chart.metadata.version,
    targetNamespaces: targets.size > 0 ? [...targets].sort() : undefined,
    // Tiller keeps the text that it was given, comments and all, and Helm keeps JSON.
    values: Object.keys(table).length === 0 ? undefined : text.startsWith('{') ? valuesYaml(table) : text,
  };
}
