import type { Mode } from '../api/tenancy-policy.ts';
import { coverageOf } from '../claims/first-sync.ts';
import { reserve } from '../claims/reserve.ts';
import { mayNameHolder } from '../claims/reveal.ts';
import { messageOf } from '../kube/errors.ts';
import type { Release } from '../naming/adapter.ts';
import {
  isStorageKey,
  isUsableNamespace,
  keysOfRelease,
  keysToClaim,
  namespacesOf,
  targetOf,
  typeOf,
} from '../naming/governed-kind.ts';
import { holderId, parseHolder } from '../naming/holder.ts';
import { type Key, keyId, sameKey } from '../naming/key.ts';
import { quote } from '../naming/quote.ts';
import { modeNamespaces } from '../policy/assess.ts';
import { MAX_RELEASES, prefixRivals, violationsOf } from '../policy/name-rules.ts';
import type { GovernedWrite, WebhookContext } from './context.ts';
import { checkUnowned } from './guards/unowned-release.ts';
import { handOverWarnings, unsafeHandOver } from './hand-over.ts';
import { heldVerdict } from './held-verdict.ts';
import { liveMode, readNamespaces } from './namespace-facts.ts';
import { allow, deny, unavailable, underMode, type Verdict, withWarnings } from './verdict.ts';

/** A kind's own objection to releases that an object did not have before. */
export type ExtraCheck = (added: Release[]) => Promise<Verdict | undefined>;

interface Change {
  /** The releases with a key that the object did not have. */
  added: Release[];
  had: Set<string>;
}

/** Applies the policy's rules and modes to the names that a write adds, and reserves them. */
export async function claimNames(context: WebhookContext, it: GovernedWrite, extraCheck: ExtraCheck): Promise<Verdict> {
  const { write, kind } = it;
  const releases = kind.releasesOf(write.object);
  const had = new Set(write.oldObject && kind.releasesOf(write.oldObject).flatMap(identitiesOf));
  const added = releases.filter((release) => identitiesOf(release).some((id) => !had.has(id)));
  const releaseName = (added[0] ?? releases[0])?.name;

  let mode: Mode | undefined;
  const found: Verdict[] = [];
  for await (const finding of findings(context, it, { added, had }, extraCheck)) {
    if (finding.verdict !== 'allowed') {
      mode ??= await liveMode(context.kube, it, modeNamespaces(write.object, releases).slice(0, MAX_RELEASES));
      if (mode === 'Enforce') return { ...finding, releaseName: finding.releaseName ?? releaseName };
    }
    // In a milder mode the write goes ahead, so its names are still to be recorded.
    found.push(underMode(finding, mode ?? 'Enforce', { advisory: kind.mildMode !== undefined }));
  }
  const [first = allow(write.oldObject ? 'NameKept' : 'NoRelease'), ...more] = found;
  return {
    ...withWarnings(first, [...more.flatMap(({ warnings = [] }) => warnings), ...handOverWarnings(it)]),
    releaseName: first.releaseName ?? releaseName,
    holder: found.find(({ holder }) => holder !== undefined)?.holder,
  };
}

/** A malformed namespace gives no key, and must still be seen as new or it would escape the rules. */
function identitiesOf(release: Release): string[] {
  return [...keysOfRelease(release).map(keyId), ...namespacesOf(release).filter((it) => !isUsableNamespace(it))];
}

/** Each objection in turn, and last the outcome of the claim. Nothing is written unless the caller reads that far. */
async function* findings(
  context: WebhookContext,
  it: GovernedWrite,
  change: Change,
  extraCheck: ExtraCheck,
): AsyncGenerator<Verdict> {
  const { added } = change;
  const unsafe = unsafeHandOver(it);
  if (unsafe !== undefined) yield unsafe;
  if (added[0] === undefined) return;
  try {
    yield* await brokenRules(context, it, added);
    if (added.length > MAX_RELEASES) return;
    const coverage = coverageOf(context.syncEntries(), it.policy.kinds, it.kind);
    if (coverage.state !== 'covered') {
      yield coverage.state === 'pending'
        ? unavailable('FirstSyncPending', FIRST_SYNC_PENDING)
        : unavailable('KindBlocked', `${typeOf(it.kind)} cannot be governed yet: ${coverage.message}`);
      return;
    }
    const objection = await extraCheck(added);
    if (objection !== undefined) yield objection;
    const unowned = await checkUnowned(context, it, added);
    if (unowned !== undefined) yield unowned;
    const unchecked = coverage.blocked.map(
      (type) => `helm-tenancy cannot govern ${type}, so this name was not compared with those. Tell a cluster admin.`,
    );
    yield withWarnings(await take(context, it, change, coverage.othersInstalled), unchecked);
  } catch (error) {
    yield unavailable(
      'Fault',
      `helm-tenancy could not check release name ${quote(added[0].name)}: ${messageOf(error)}. Try again.`,
    );
  }
}

const FIRST_SYNC_PENDING =
  'helm-tenancy is still recording who holds the existing release names. Try again shortly; ' +
  'if this lasts, ask a cluster admin to check its reconciler.';

async function brokenRules(
  { kube }: WebhookContext,
  { policy, kind, signal }: GovernedWrite,
  added: Release[],
): Promise<Verdict[]> {
  const rivals = added.slice(0, MAX_RELEASES).flatMap((release) => prefixRivals(policy.names, release));
  const namespaces = await readNamespaces(kube, rivals, signal);
  return violationsOf(policy.names, kind, added, (name) => namespaces(name) !== undefined).map(
    ({ reason, message, releaseName }) => deny(reason, message, { releaseName }),
  );
}

async function take(
  { kube, ledger }: WebhookContext,
  it: GovernedWrite,
  { added, had }: Change,
  othersInstalled: boolean,
): Promise<Verdict> {
  const { object, oldObject, dryRun = false } = it.write;
  const request = {
    holder: holderId(it.kind, object.metadata),
    createdUid: oldObject ? undefined : object.metadata.uid,
    dryRun,
    targetOf: (key: Key) => targetOf(it.kind, object, key),
  };
  const keys = keysToClaim(it.kind, object, othersInstalled).filter((key) => !had.has(keyId(key)));
  const refusal = await reserve(ledger, { ...request, keys }, it.signal);
  if (refusal === undefined) return allow('Claimed');
  const others = keys.filter((key) => !sameKey(key, refusal.key));
  const storageAlone =
    it.kind.wording.storageField !== undefined &&
    added.some((release) => isStorageKey(release, refusal.key)) &&
    (await reserve(ledger, { ...request, keys: others, dryRun: true }, it.signal)) === undefined;
  const named = await mayNameHolder({ ...it, kube }, object.metadata.namespace, parseHolder(refusal.holder).namespace);
  return heldVerdict(it, added, refusal, { storageAlone, named });
}
