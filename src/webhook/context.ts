import type { Ledger } from '../claims/claim.ts';
import type { SyncEntry } from '../claims/first-sync.ts';
import type { Holders } from '../claims/holder-check.ts';
import type { KubeClient } from '../kube/client.ts';
import type { Discovery } from '../kube/discovery.ts';
import type { GovernedKind } from '../naming/governed-kind.ts';
import type { Policy } from '../policy/policy.ts';
import type { RecordReader } from '../records/reader.ts';
import type { Summaries } from '../records/summaries.ts';
import type { PolicySource } from '../runtime/policy-source.ts';
import type { ReleaseIndex } from './guards/release-index.ts';
import type { Write } from './review.ts';

/** What every validating decision shares. */
export interface WebhookContext {
  kube: KubeClient;
  discovery: Discovery;
  records: RecordReader;
  summaries: Summaries;
  index: ReleaseIndex;
  ledger: Ledger;
  holders: Holders;
  policies: PolicySource;
  syncEntries(): SyncEntry[];
  /** Whether this is the token that the guards are registered under. */
  isFromApiServer(token: string, signal: AbortSignal): Promise<boolean>;
}

/** One write to a governed object, under the one policy that decides it. */
export interface GovernedWrite {
  write: Write;
  kind: GovernedKind;
  policy: Policy;
  signal: AbortSignal;
}
