import { randomBytes } from 'node:crypto';
import { posix } from 'node:path';
import type { ReleaseFailure } from '../api/failure.ts';
import { specField } from '../api/helm-release.ts';
import type { KubeObject, Resource } from '../api/object.ts';
import { unpackChart } from '../charts/archive.ts';
import { mentionsLookup } from '../charts/packed-chart.ts';
import { chartRequest } from '../charts/request.ts';
import type { Deployer } from '../deployer/deployer.ts';
import type { RenderMode, Source } from '../engines/engine.ts';
import { asRefusal, EngineError, failureOf } from '../engines/engine-error.ts';
import { helmVersionPicker } from '../engines/helm/versions.ts';
import { servedBy } from '../manifest/crds.ts';
import { withoutDuplicates } from '../manifest/duplicates.ts';
import { mapManifest } from '../manifest/hooks.ts';
import { isCrd, isNamespace } from '../manifest/kinds.ts';
import { kept } from '../manifest/ownership.ts';
import { patched } from '../manifest/patches.ts';
import type { Rendered } from '../manifest/refs.ts';
import { transform } from '../manifest/transform.ts';
import { textAt } from '../naming/field-values.ts';
import { retryIdOf } from '../naming/request-ids.ts';
import type { Content } from '../plan/revision.ts';
import type { Desired } from './desired.ts';
import type { OpenedRelease } from './release.ts';

/** Fetches the spec's chart. `deployed` is the revision that runs, which a range never goes below. */
export async function fetchSource(
  { spec, values }: Desired,
  release: OpenedRelease,
  deployed?: Content,
  maxAgeMs?: number,
): Promise<Source> {
  const { request, fetchChart, secrets, helm, sandbox, untilDeleted: signal } = release;
  const { name, version } = deployed?.chart.metadata ?? {};
  // What spec.interval has found and could not install must not keep new values out. Its own look sees every version.
  const failed = spec.interval !== undefined && maxAgeMs === undefined ? release.status().newestTried : undefined;
  const wanted = { ...(await chartRequest(spec, request.policy.releases, secrets)), maxAgeMs, failed };
  const means = { sandbox, pickVersion: helmVersionPicker(helm), signal };
  const chart = await fetchChart(
    { ...wanted, deployed: name === posix.basename(spec.chartName) ? version : undefined },
    means,
  );
  const secretInputs = values.secrets.length > 0 || chart.mayLookUp || values.texts.some(mentionsLookup);
  return { chart, values: values.texts, origins: values.origins, secretInputs };
}

/** The chart's objects as they are to be applied: patched, transformed, and each in its place. */
export async function render(
  source: Source,
  mode: RenderMode,
  crds: Rendered[],
  release: OpenedRelease,
): Promise<Content> {
  const { request, engine, deployer } = release;
  const { object, owner, policy } = request;
  const { chart, values, ...rendered } = await engine.render(source, mode);
  const unique = { ...rendered, objects: withoutDuplicates(rendered.objects, deployer.namespace) };
  const transformed = mapManifest(patched(unique, specField(object, 'patches') ?? []), (objects) =>
    objects
      // The namespace is there already, and is not the release's to change or delete.
      .filter((it) => !isNamespace(it.object, deployer.namespace))
      .map((it) => {
        transform(it.object, owner.mark, policy.releases);
        // Deleting a CRD deletes every tenant's objects of that kind, so not even Helm by hand may.
        return { ...it, object: named(isCrd(it.object) ? kept(it.object) : it.object) };
      }),
  );
  return {
    ...(await deployer.locate(transformed, crds)),
    chart,
    values,
    chartDigest: source.chart.chartDigest,
    secretInputs: source.secretInputs,
    preexisting: [],
    dropped: [],
    retry: retryIdOf(object),
  };
}

/** An object can be applied, and found again, only by its name. So one that is to be generated is chosen here. */
function named(object: KubeObject): KubeObject {
  if (object.metadata.name !== '') return object;
  const prefix = textAt(object, 'metadata', 'generateName')?.slice(0, 58) ?? '';
  return { ...object, metadata: { ...object.metadata, name: prefix + randomBytes(3).toString('hex').slice(1) } };
}

/** What the cluster serves once these CRDs exist, for a rendering that cannot ask it. */
export async function servedWith(crds: Rendered[], { discovery, signal }: Deployer): Promise<Resource[]> {
  return [...(await discovery.all(signal)), ...crds.flatMap(({ object }) => servedBy(object))];
}

/** For `.catch`: the engine's refusal to render, with what says which of its words are the chart's own. */
export function renderFailure({ chart, secretInputs }: Source): (error: unknown) => Promise<ReleaseFailure> {
  return async (error) => {
    const templates =
      error instanceof EngineError
        ? [...(await unpackChart(chart.archive))].filter(([path]) => path.includes('templates/'))
        : [];
    const inChart = (text: string): boolean => templates.some(([, content]) => content.includes(text));
    return failureOf(asRefusal(error), 'RenderFailed').with({ secretInputs, inChart });
  };
}
