import { unavailable } from './download.ts';

/** Picks from `versions` as Helm would. */
export type PickVersion = (versions: string[], range: string, signal: AbortSignal) => Promise<string | undefined>;

/** One version, with its build metadata after "+", or after "_" as in a registry's tag. */
export const EXACT_VERSION = /^v?\d+\.\d+\.\d+([-+_][\w.+-]+)?$/;
const WITH_BUILD = /^(=? *v?\d[a-zA-Z0-9.-]*)[+_]([a-zA-Z0-9.-]+)$/;

/** Helm's ranges ignore build metadata, so a version that names a build is looked for only among that build's. */
export async function chooseVersion(
  { name, version, deployed, failed }: { name: string; version: string; deployed?: string; failed?: string },
  versions: string[],
  pickVersion: PickVersion,
  signal: AbortSignal,
): Promise<string> {
  if (versions.includes(version)) return version;
  const [, base, build] = WITH_BUILD.exec(version) ?? [];
  const candidates = build === undefined ? versions : versions.filter((listed) => listed.endsWith(`+${build}`));
  const range = build === undefined ? version : `${base}+${build}`;
  // The deployed version competes even when the repository has lost it, so that no older one wins.
  const lost = deployed !== undefined && build === undefined && !versions.includes(deployed) ? [deployed] : [];
  const pickAmong = async (some: string[]) =>
    some.length === 0 ? undefined : pickVersion([...some, ...lost], range, signal);
  const hasFailed = failed !== undefined && failed !== deployed && candidates.includes(failed);
  const other = hasFailed ? await pickAmong(candidates.filter((it) => it !== failed)) : undefined;
  const chosen = other ?? (await pickAmong(candidates));
  if (chosen !== undefined && lost.includes(chosen))
    throw unavailable(
      `the repository no longer lists version ${JSON.stringify(chosen)} of chart ${name}, which is deployed, nor a newer one that fits. To go down, set spec.version to an older one.`,
    );
  if (chosen !== undefined) return chosen;
  const wanted = version === '' ? 'stable version' : `version that matches ${JSON.stringify(version)}`;
  const some = versions.slice(0, 5).map((listed) => JSON.stringify(listed.slice(0, 40)));
  throw unavailable(`chart ${name} has no ${wanted}. Its versions include: ${some.join(', ') || 'none'}.`);
}
