import { SECRETS } from '../api/built-in.ts';
import { type Condition, findCondition, HELM_RELEASES, type HelmRelease } from '../api/helm-release.ts';
import { ignoring } from '../kube/errors.ts';
import { type Secret, secretText } from '../kube/secret-data.ts';
import { describeHolder } from '../naming/holder.ts';
import { ERROR_KEY, errorSecretName } from '../releases/report/error-secret.ts';
import { nextStep } from './next-step.ts';
import type { Session } from './session.ts';
import { governedObjects, type Survey } from './survey.ts';
import { whyGoverned } from './why-governed.ts';

type Finding = Pick<Condition, 'type' | 'status' | 'reason' | 'message'> & { since?: string };

export interface Problem extends Finding {
  /** Helm's own words, where the status may show only part of them. */
  error?: string;
  next: string;
}

export interface Why {
  namespace: string;
  name: string;
  /** As group/kind/namespace/name, if it is another controller's object. */
  object?: string;
  /** Empty when all is well. */
  problems: Problem[];
  /** What the conditions that are as they should be say. */
  well: string[];
  failures?: { count: number; retryAt?: string };
}

/** Each condition's status when all is well. `Stalled` only repeats `Ready`. */
const WELL: Record<string, Condition['status']> = {
  Ready: 'True',
  Healthy: 'True',
  Drifted: 'False',
  Waiting: 'False',
};

/** Where objects of several kinds have the name, ours is meant. */
export async function whyNamed(name: string, session: Session, survey: () => Promise<Survey>): Promise<Why> {
  const { kube, namespace, signal } = session;
  const ours = await kube.get<HelmRelease>(HELM_RELEASES, { namespace, name }, signal).catch(ignoring(404));
  if (ours !== undefined) return why(ours, session);
  const objects = await governedObjects(await survey());
  const other = objects.find(
    ({ object: { metadata } }) => metadata.name === name && (metadata.namespace ?? namespace) === namespace,
  );
  if (other === undefined)
    throw new Error(
      `namespace ${namespace} has no HelmRelease ${name}, nor another controller's object of that name that you may list. To see its releases: helm-tenancy list -n ${namespace}`,
    );
  return whyGoverned(other, session);
}

export async function why(object: HelmRelease, session: Session): Promise<Why> {
  const { metadata, status } = object;
  const conditions = Object.keys(WELL).flatMap((type) => findCondition(status, type) ?? []);
  const unwell = conditions.filter((it) => it.status !== WELL[it.type]);
  const findings: Finding[] = [
    ...unseen(object),
    ...unwell.map(({ type, status, reason, message, lastTransitionTime }) => ({
      type,
      status,
      reason,
      message,
      since: lastTransitionTime,
    })),
  ];
  const problems = findings.map(async (it) => ({
    ...it,
    error: await wholeError(it, object, session),
    next: nextStep(it, object),
  }));
  return {
    namespace: metadata.namespace,
    name: metadata.name,
    problems: await Promise.all(problems),
    well: conditions.filter((it) => !unwell.includes(it)).map(({ message }) => message),
    failures: status?.failures && { count: status.failures.count, retryAt: status.failures.retryAt },
  };
}

/** The conditions say nothing, or speak of another spec, until the reconciler has looked. */
function unseen({ metadata, status }: HelmRelease): Finding[] {
  if (findCondition(status, 'Ready')?.observedGeneration === metadata.generation) return [];
  const what =
    metadata.deletionTimestamp === undefined ? `generation ${metadata.generation} of the spec` : 'the delete';
  return [
    { type: 'Ready', status: 'Unknown', reason: 'NotSeen', message: `The reconciler has not reported on ${what} yet.` },
  ];
}

async function wholeError(
  { message }: Finding,
  object: HelmRelease,
  { kube, signal, warn }: Session,
): Promise<string | undefined> {
  const address = { namespace: object.metadata.namespace, name: errorSecretName(object) };
  // The Secret stays until the release is Ready, so it belongs to this failure only if the message points to it.
  if (!message.includes(address.name)) return undefined;
  const secret = await kube.get<Secret>(SECRETS, address, signal).catch(ignoring(403));
  if (secret === undefined)
    warn(`the whole error is in Secret ${address.name}, which is gone or which you may not read.`);
  return secret && secretText(secret, ERROR_KEY);
}

export function describeWhy({ namespace, name, object, problems, well, failures }: Why): string {
  const subject = object === undefined ? `${namespace}/${name}` : describeHolder(object);
  if (problems.length === 0) return [`Nothing is wrong with ${subject}.`, ...well].join('\n');
  const indented = (text: string): string => text.replace(/^/gm, '  ');
  const paragraphs = problems.map(({ type, status, reason, message, since, error, next }) => {
    const said = error === undefined ? message : `The whole error, which may quote a Secret:\n${indented(error)}`;
    const summary =
      error === undefined
        ? []
        : [message.replace(/ The whole error may quote a Secret\. Read it with: .*? \| base64 -d/, '')];
    return [
      `${type} is ${status} (${reason})${since ? ` since ${since}` : ''}`,
      ...[...summary, said, `Next: ${next}`].map(indented),
    ].join('\n');
  });
  const retry = failures?.retryAt === undefined ? 'Retries have ended.' : `The next is at ${failures.retryAt}.`;
  return [
    ...(object ? [subject] : []),
    ...paragraphs,
    ...(failures ? [`Failed attempts in a row: ${failures.count}. ${retry}`] : []),
  ].join('\n\n');
}
