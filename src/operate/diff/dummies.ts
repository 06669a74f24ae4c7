import { randomInt } from 'node:crypto';
import { ReleaseFailure } from '../../api/failure.ts';
import type { HelmReleaseSpec } from '../../api/helm-release.ts';
import { isRecord } from '../../api/object.ts';
import { packChart, unpackChart } from '../../charts/archive.ts';
import { EngineError } from '../../engines/engine-error.ts';
import { allObjects } from '../../manifest/hooks.ts';
import { literalYaml } from '../../manifest/literal-yaml.ts';
import type { Located } from '../../manifest/refs.ts';
import { parseValues } from '../../manifest/values.ts';
import { desiredOf } from '../../releases/desired.ts';
import type { OpenedRelease } from '../../releases/release.ts';
import { fetchSource, render, servedWith } from '../../releases/render.ts';

const LETTERS = 'abcdefghijklmnopqrstuvwxyz';

/**
 * A spec's objects from a rendering that no Secret went into: its values are replaced, and `lookup` finds nothing.
 * What another rendering has in common with this one cannot have come from a Secret. Empty if it fails.
 */
export async function renderWithDummies(spec: HelmReleaseSpec, release: OpenedRelease): Promise<Located[]> {
  try {
    const desired = await desiredOf(release, spec);
    const source = await fetchSource(desired, release);
    const values = source.values.map((text) =>
      desired.values.secrets.includes(text) ? literalYaml(dummyOf(parseValues(text) ?? {})) : text,
    );
    const chart = { ...source.chart, archive: await withoutSchemas(source.chart.archive) };
    const mode = { action: 'install', offline: await servedWith([], release.deployer) } as const;
    return allObjects(await render({ ...source, chart, values }, mode, [], release), spec);
  } catch (error) {
    if (error instanceof ReleaseFailure || error instanceof EngineError) return [];
    throw error;
  }
}

/** The same shape, with nothing of any text or number left in it: no letter, and not the length. */
export function dummyOf(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(dummyOf);
  if (isRecord(value)) return Object.fromEntries(Object.entries(value).map(([key, it]) => [key, dummyOf(it)]));
  if (typeof value === 'number' || typeof value === 'bigint')
    return Number(value) >= 0 && Number(value) < 10 ? randomInt(10, 100) : randomInt(1, 10);
  if (typeof value !== 'string' || value === '') return value;
  const lower = value.toLowerCase();
  const unused =
    Array.from(LETTERS)
      .filter((letter) => !lower.includes(letter))
      .join('') || LETTERS;
  return Array.from({ length: value.length + randomInt(1, 8) }, () => unused[randomInt(unused.length)]).join('');
}

/** A dummy fits no enum or pattern. */
async function withoutSchemas(archive: Uint8Array): Promise<Uint8Array> {
  const files = await unpackChart(archive);
  return packChart(new Map(files.entries().filter(([path]) => !/(^|\/)values\.schema\.json$/.test(path))));
}
