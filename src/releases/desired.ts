import { ReleaseFailure } from '../api/failure.ts';
import { describeIssues } from '../api/fields.ts';
import { adoptionOf, type HelmReleaseSpec, helmReleaseSpec, ROLLBACK_ANNOTATION } from '../api/helm-release.ts';
import type { Deployer } from '../deployer/deployer.ts';
import { inputsDigest, loadValues, specDigestOf, type Values } from '../deployer/values.ts';
import { digest } from '../naming/digest.ts';
import { releaseNameProblem } from '../naming/release-name.ts';
import { driftSettingsOf } from '../plan/drift-rules.ts';
import type { Goal } from './decide/state.ts';
import type { OpenedRelease } from './release.ts';

export interface Desired extends Goal {
  spec: HelmReleaseSpec;
  values: Values;
}

/** Far more than any chart has, and far less than makes a stack overflow. */
const MAX_DEPTH = 500;

export async function desiredOf(release: OpenedRelease, spec = validSpec(release)): Promise<Desired> {
  const { object, owner } = release.request;
  const values = await loadValues(spec, release);
  const asked = object.metadata.annotations?.[ROLLBACK_ANNOTATION];
  const [to, from, askedOf] = asked?.split('/') ?? [];
  // A new chart or new values overtake a rollback that has yet to happen. Consent in the spec does not.
  const isAsked = askedOf === specDigestOf(spec) && Number.isInteger(Number(to));
  return {
    spec,
    values,
    mark: owner.mark,
    adopt: adoptionOf(object.metadata),
    inputs: inputsDigest(spec, values.texts),
    pin: asked && digest(asked, 16),
    rollback: isAsked ? { to: Number(to), from: Number(from) } : undefined,
  };
}

/** Objects stored under helm-crd's CRD, or before the webhook was there, have never been checked. */
export function validSpec({ request, engine }: OpenedRelease): HelmReleaseSpec {
  const { object, owner } = request;
  const parsed = helmReleaseSpec.safeParse(object.spec);
  if (!parsed.success) throw new ReleaseFailure('InvalidSpec', describeIssues(parsed.error, 'spec'));
  const tooDeep = Object.entries(parsed.data).find(([, value]) => isDeeperThan(MAX_DEPTH, value));
  if (tooDeep)
    throw new ReleaseFailure('InvalidSpec', `spec.${tooDeep[0]} is nested more than ${MAX_DEPTH} levels deep.`);
  if (parsed.data.waitFor?.length && !parsed.data.wait)
    throw new ReleaseFailure('InvalidSpec', 'spec.waitFor has no effect without spec.wait. Set that to true.');
  driftSettingsOf(object);
  engine.checkSpec(parsed.data);
  const problem = releaseNameProblem(owner.release.name);
  if (problem === undefined) return parsed.data;
  throw new ReleaseFailure(
    'InvalidSpec',
    `the release name is not valid: ${problem}. Recreate this object with another name.`,
  );
}

function isDeeperThan(levels: number, value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return levels === 0 || Object.values(value).some((it) => isDeeperThan(levels - 1, it));
}

/** The first of spec.targetNamespaces that is gone or being deleted. */
export async function missingTarget(
  { targetNamespaces = [] }: HelmReleaseSpec,
  deployer: Deployer,
): Promise<string | undefined> {
  for (const target of targetNamespaces) if (await deployer.namespaceIsGone(target)) return target;
  return undefined;
}
