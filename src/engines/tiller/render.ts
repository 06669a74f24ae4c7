import { randomBytes } from 'node:crypto';
import { unpackChart } from '../../charts/archive.ts';
import { readObjects } from '../../manifest/objects.ts';
import type { Chart, Release } from '../../tiller/messages.ts';
import type { Engine, EngineContext, Source } from '../engine.ts';
import { EngineError } from '../engine-error.ts';
import { yamlReader } from '../helm/yaml-reader.ts';
import { type Encoded, encodeChart } from './encoder.ts';
import { quarantined } from './quarantine.ts';
import { parseRelease } from './revision.ts';
import type { TillerSession } from './session.ts';

// A dry run with a crd-install hook does not ask whether the cluster serves the chart's kinds.
const SKIP_VALIDATION = 'kind: SkipValidation\nmetadata:\n  annotations:\n    helm.sh/hook: crd-install';

const isCrdHook = ({ events }: Release['hooks'][number]): boolean => events.includes('CRD_INSTALL');

function crdFiles({ files, dependencies }: Chart): string[] {
  const own = files.filter(({ name }) => /^crds\/.*\.(ya?ml|json)$/.test(name)).map(({ data }) => data.toString());
  return [...own, ...dependencies.flatMap(crdFiles)];
}

/** Renders by dry run. crd-install hooks count as CRDs, which the reconciler applies itself and never deletes. */
export function tillerRenderer(session: TillerSession, context: EngineContext): Pick<Engine, 'render' | 'renderCrds'> {
  const { helm, memo, untilDeleted: signal } = context;
  const { release } = context.request.owner;
  const readYaml = yamlReader(helm, signal);
  const encodeSource = async (source: Source) =>
    encodeChart(await unpackChart(source.chart.archive), source, helm, signal);

  async function dryRun(name: string, encoded: Encoded, upgrade: boolean) {
    const request = { ...release, name, chart: encoded.chart, values: encoded.values, dryRun: true };
    if (!upgrade) return session.read('InstallRelease', request, signal);
    return session.read('UpdateRelease', { ...request, resetValues: true }, signal).catch((error: unknown) => {
      if (!(error instanceof EngineError && error.message === `"${release.name}" has no deployed releases`))
        throw error;
      return session.read('InstallRelease', { ...request, reuseName: true }, signal);
    });
  }

  /** Only an install can skip validation, and it needs a free name, so a stand-in is used for one that is taken. */
  async function unvalidated(encoded: Encoded): Promise<Release> {
    const extra = { name: 'templates/helm-tenancy-skip-validation.yaml', data: Buffer.from(SKIP_VALIDATION) };
    const chart = { ...encoded.chart, templates: [...encoded.chart.templates, extra] };
    const isTaken = (await session.history()).length > 0;
    const name = isTaken
      ? `r${randomBytes(26).toString('hex')}`.slice(0, Math.max(release.name.length, 12))
      : release.name;
    const rendered = await dryRun(name, { ...encoded, chart }, false);
    const renamed = <Part extends { manifest: string }>(part: Part): Part => ({
      ...part,
      manifest: part.manifest.replaceAll(name, release.name),
    });
    const hooks = rendered.hooks.filter(({ manifest }) => manifest !== SKIP_VALIDATION).map(renamed);
    return { ...renamed(rendered), hooks };
  }

  return {
    async render(source, { action, offline }) {
      const encoded = await encodeSource(source);
      const rendered = await quarantined(source, memo, async () =>
        // Tiller renders no install under a name that is taken, as it is by an install that failed.
        offline
          ? unvalidated(encoded)
          : dryRun(release.name, encoded, action === 'upgrade' || (await session.history()).length > 0),
      );
      const hooks = rendered.hooks.filter((it) => !isCrdHook(it));
      const { manifest } = await parseRelease({ manifest: rendered.manifest, hooks }, readYaml);
      const chart = {
        metadata: encoded.chart.metadata,
        defaultValues: encoded.defaults,
        notes: rendered.info.status.notes,
      };
      return { ...manifest, chart, values: source.values };
    },

    async renderCrds(source) {
      const mayHaveHooks = source.chart.mayHaveCrdHooks || source.values.some((text) => text.includes('crd-install'));
      if (!mayHaveHooks && !source.chart.hasCrds) return [];
      const encoded = await encodeSource(source);
      const hooks = mayHaveHooks ? (await quarantined(source, memo, () => unvalidated(encoded))).hooks : [];
      const texts = [...crdFiles(encoded.chart), ...hooks.filter(isCrdHook).map(({ manifest }) => manifest)];
      return (await Promise.all(texts.map((text) => readObjects(text, readYaml)))).flat();
    },
  };
}
