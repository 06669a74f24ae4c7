import { NAMESPACES } from '../../api/built-in.ts';
import type { ObjectRef } from '../../api/helm-release.ts';
import { type KubeObject, typeMetaOf } from '../../api/object.ts';
import type { ListedObject, RevisionSummary, Summary } from '../../api/release-summary.ts';
import type { LiveHolder } from '../../claims/holder-check.ts';
import { subjectMay } from '../../kube/access-review.ts';
import { messageOf } from '../../kube/errors.ts';
import type { StoredRelease } from '../../naming/stored-release.ts';
import { modeNamespaces } from '../../policy/assess.ts';
import { type Guard, guardMode } from '../../policy/guards.ts';
import type { Policy } from '../../policy/policy.ts';
import { type FoundData, holdingData } from '../../records/data-at-risk.ts';
import type { Listing } from '../../records/listing.ts';
import type { LiveObjects } from '../../records/live-objects.ts';
import { undoneBy } from '../../records/summary.ts';
import type { HelmCommand } from '../../telemetry/audit.ts';
import type { WebhookContext } from '../context.ts';
import { readNamespaces } from '../namespace-facts.ts';
import type { AdmissionRequest } from '../review.ts';
import { allow, unavailable, underMode, type Verdict } from '../verdict.ts';

/** One request that the API server sent to the guards, under the one policy that decides it. */
export interface GuardReview {
  context: WebhookContext;
  request: AdmissionRequest;
  policy: Policy;
  live: LiveObjects;
  signal: AbortSignal;
}

export type HelmAction = HelmCommand['action'];

/** The write to a record with which a command of Helm's begins. Nothing of the release has changed yet. */
export interface Command extends GuardReview {
  action: HelmAction;
  user: string;
  /** With the namespace of its objects. */
  release: StoredRelease;
  /** The record's own labels, which include those of `--labels`. */
  labels: Record<string, string>;
  record: ObjectRef;
  revision: number;
  /** Undefined if the record could not be read. Each object has the namespace that Helm will put it in. */
  listing: Listing | undefined;
  /** Undefined unless it is known to describe the revisions before this one. */
  summary: Summary | undefined;
  /** The stored objects with a right to the release: its owner, and during a hand-over the successor. */
  owners: LiveHolder[];
}

/** A command that makes a revision. */
export interface Revising extends Command {
  /** The objects of the revision that it starts from. */
  before: ListedObject[];
  /** Those of them that the new one lacks. */
  dropped: ListedObject[];
}

export function reviewedRef({ kind }: AdmissionRequest, { metadata: { namespace, name } }: KubeObject): ObjectRef {
  return { ...typeMetaOf(kind), namespace, name };
}

/** What a guard's objection comes to in the mode of the owner's kind, and of its namespace or else the release's. */
export async function underGuard(
  { context: { kube }, request: { namespace = '' }, signal }: GuardReview,
  guard: Guard,
  objection: Verdict,
  owner: LiveHolder | undefined,
): Promise<Verdict> {
  if (objection.verdict === 'allowed') return objection;
  const names = owner ? modeNamespaces(owner.object, owner.kind.releasesOf(owner.object)) : [namespace];
  const [home, namespaces] = await Promise.all([
    namespace === '' ? undefined : kube.getMetadata(NAMESPACES, { name: namespace }, signal),
    readNamespaces(kube, names, signal),
  ]);
  if (home?.deletionTimestamp !== undefined) return allow('NamespaceTerminating');
  return underMode(objection, guardMode(guard, owner?.kind, names, namespaces));
}

/** For `.catch`. A guard must never be why a release cannot be repaired. */
export function failOpen(error: unknown): Verdict {
  const warnings = ['helm-tenancy let this through unchecked, because a call failed or took too long.'];
  return underMode(unavailable('Fault', messageOf(error), { warnings }), 'Audit');
}

/** Anyone can write a record, and must not learn from it of objects that are out of their reach. */
export async function isVisible({ context, request, signal }: GuardReview, object: ListedObject): Promise<boolean> {
  const resource = await context.discovery.find(object, signal);
  if (resource === undefined) return false;
  const { namespace, name } = object;
  const permission = { verb: 'get', group: resource.group, resource: resource.plural, namespace, name };
  return subjectMay(context.kube, request.userInfo, permission, signal);
}

export async function onlyVisible(command: Command, found: FoundData[]): Promise<FoundData[]> {
  const visible = await Promise.all(
    found.map(async ({ object }) => object.namespace === command.release.namespace || isVisible(command, object)),
  );
  return found.filter((_, index) => visible[index]);
}

/** Which of these objects hold data, as far as the writer may learn that. */
export async function visibleData(command: Command, objects: ListedObject[]): Promise<FoundData[]> {
  return onlyVisible(command, await holdingData(command.live, objects, command));
}

/** The failed upgrade that this command rolls back, and whose new data it may therefore remove. */
export function undoneAttempt({ action, context, summary }: Command): RevisionSummary | undefined {
  return action === 'rollback' ? undoneBy(context.kube.clock.now(), summary) : undefined;
}
