import { messageOf } from '../kube/errors.ts';
import { valueAt } from '../naming/field-values.ts';
import { quote } from '../naming/quote.ts';
import { effectiveReleaseName, type ReleaseName, releaseNameProblem } from '../naming/release-name.ts';
import type { ReleasePolicy } from '../policy/release-policy.ts';
import { notAllowed } from '../policy/repository-patterns.ts';
import { shown } from '../policy/repository-url.ts';
import { claimNames } from './claim-names.ts';
import type { GovernedWrite, WebhookContext } from './context.ts';
import type { Write } from './review.ts';
import { reviewTargets } from './target-namespaces.ts';
import { deny, unavailable, type Verdict, withWarnings } from './verdict.ts';

export interface ReleaseContext extends WebhookContext {
  /** For an engine whose names are global: refuses a new object whose name a release elsewhere already has. */
  checkExistingRelease?(write: Write, release: ReleaseName, signal: AbortSignal): Promise<Verdict | undefined>;
}

/**
 * Decides on a HelmRelease of ours. The claim comes last, so that a write refused for anything else holds no name.
 * The checks before it hold in every mode, because our reconciler relies on them.
 */
export async function validateRelease(context: ReleaseContext, it: GovernedWrite): Promise<Verdict> {
  const { write, policy, signal } = it;
  const release = effectiveReleaseName(write.object);
  const releaseName = release.name;
  try {
    const refusal = checkName(write, release) ?? checkRepository(write, policy.releases);
    if (refusal !== undefined) return { ...refusal, releaseName };
    const targets = await reviewTargets(context.kube, write, policy.releases.deployerRole, signal);
    if ('verdict' in targets) return { ...targets, releaseName };
    const verdict = await claimNames(context, it, async () => context.checkExistingRelease?.(write, release, signal));
    return { ...withWarnings(verdict, targets.warnings ?? []), releaseName };
  } catch (error) {
    const message = `helm-tenancy could not check release name ${quote(releaseName)}: ${messageOf(error)}. Try again.`;
    return unavailable('Fault', message, { releaseName });
  }
}

function checkName({ oldObject }: Write, { name, origin }: ReleaseName): Verdict | undefined {
  if (oldObject !== undefined) {
    const current = effectiveReleaseName(oldObject).name;
    if (current === name) return undefined;
    return deny(
      'NameChanged',
      `the release name cannot change from ${quote(current)} to ${quote(name)}, because Helm cannot rename a release. ` +
        `Keep spec.releaseName ${quote(current)}, or create another HelmRelease for the new name.`,
    );
  }
  const problem = releaseNameProblem(name);
  if (problem === undefined) return undefined;
  return deny(
    'NameInvalid',
    `release name ${quote(name)} (${origin}) is not valid: ${problem}. Change spec.releaseName.`,
  );
}

/** An update that keeps its repository passes, so that a narrower list leaves older objects editable and deletable. */
function checkRepository({ object, oldObject }: Write, { allowedRepositories }: ReleasePolicy): Verdict | undefined {
  const text = valueAt(object.spec, 'repoUrl');
  if (typeof text !== 'string' || text === valueAt(oldObject?.spec, 'repoUrl')) return undefined;
  // What is no URL is never fetched, and the reconciler says why.
  const url = URL.parse(text.trim());
  const problem = url && notAllowed(allowedRepositories, url);
  return problem ? deny('RepositoryNotAllowed', `spec.repoUrl ${quote(shown(url))} ${problem}.`) : undefined;
}
