import { NAMESPACES } from '../../api/built-in.ts';
import { HELM_RELEASES } from '../../api/helm-release.ts';
import type { KubeObject } from '../../api/object.ts';
import { RELEASE_CLAIMS, type ReleaseClaim } from '../../api/release-claim.ts';
import { type Claim, reservationLeftMs } from '../../claims/claim.ts';
import { type Location, locateKind } from '../../claims/locate-kind.ts';
import type { KubeClient } from '../../kube/client.ts';
import { hasCode } from '../../kube/errors.ts';
import { type GovernedKind, isOurKind } from '../../naming/governed-kind.ts';
import { parseHolder } from '../../naming/holder.ts';
import { CLUSTER_WIDE, keyId, LOCAL_CLUSTER, sameKey } from '../../naming/key.ts';
import { quote } from '../../naming/quote.ts';
import { assess } from '../../policy/assess.ts';
import type { Labels } from '../../policy/modes.ts';
import { governedKind, type Policy } from '../../policy/policy.ts';
import type { Finding } from '../report.ts';
import type { KeyHolder, Subject } from './findings.ts';

export interface Connection {
  kube: KubeClient;
  signal: AbortSignal;
}

/** What a cluster would hold against the files. It only reads. */
export class LiveCluster {
  readonly namespaces = new Map<string, Labels>();
  readonly #connection: Connection;
  readonly #policy: Policy;
  readonly #claims = new Map<string, Claim>();
  readonly #locations = new Map<GovernedKind, Location>();

  static async read(connection: Connection, policy: Policy): Promise<LiveCluster> {
    const { kube, signal } = connection;
    const live = new LiveCluster(connection, policy);
    const claims = await kube.list<ReleaseClaim>(RELEASE_CLAIMS, {}, signal).catch((error: unknown) => {
      if (!hasCode(error, 404)) throw error;
      throw new Error('the cluster has no claims, because helm-tenancy is not installed in it. Use scan.', {
        cause: error,
      });
    });
    for (const { spec } of claims) live.#claims.set(keyId(spec), spec);
    for (const { metadata } of await kube.list(NAMESPACES, { metadataOnly: true }, signal)) {
      live.namespaces.set(metadata.name, metadata.labels ?? {});
    }
    return live;
  }

  private constructor(connection: Connection, policy: Policy) {
    this.#connection = connection;
    this.#policy = policy;
  }

  /** Who would still hold the subjects' keys once the files are applied, by `keyId`. */
  async holdersOf(subjects: Subject[]): Promise<Map<string, KeyHolder>> {
    const inFiles = Map.groupBy(subjects, ({ holder }) => holder);
    const held = new Map<string, KeyHolder>();
    for (const id of new Set(subjects.flatMap(({ keys }) => keys.map(keyId)))) {
      const claim = this.#claims.get(id);
      if (claim === undefined) continue;
      // The files have the last word on an object that is in them.
      const written = inFiles.get(claim.holder);
      const holder = written
        ? written.find(({ keys }) => keys.some((key) => sameKey(key, claim)))
        : await this.#holderOf(claim);
      if (holder !== undefined) held.set(id, holder);
    }
    return held;
  }

  /** Our own kind cannot be renamed. Leaving the field out keeps the stored name. */
  async renames(subjects: Subject[]): Promise<Finding[]> {
    const claims = [...this.#claims.values()].filter(({ scope }) => scope === CLUSTER_WIDE);
    const claimed = new Map(claims.map((claim) => [claim.holder, claim]));
    const findings: Finding[] = [];
    for (const { kind, holder, place, releases } of subjects) {
      const [release] = releases;
      const claim = claimed.get(holder);
      if (!isOurKind(kind) || !release?.explicit || release.cluster !== LOCAL_CLUSTER) continue;
      if (claim === undefined || claim.releaseName === release.name || !(await this.#holderOf(claim))) continue;
      const message =
        `the release name cannot change from ${quote(claim.releaseName)}, which it has in the cluster, to ` +
        `${quote(release.name)}. Keep spec.releaseName, or create another HelmRelease for the new name.`;
      findings.push({
        reason: 'NameChanged',
        level: 'error',
        releaseName: release.name,
        object: holder,
        ...place,
        message,
      });
    }
    return findings;
  }

  /** As in the webhook, a claim counts while it is reserved or its holder uses the key. */
  async #holderOf(claim: Claim): Promise<KeyHolder | undefined> {
    const kind = governedKind(this.#policy, parseHolder(claim.holder));
    if (kind === undefined) return undefined;
    const holder = { holder: claim.holder, successor: claim.successor };
    const object = await this.#get(kind, claim.holder);
    if (object === 'unreadable') return holder;
    const stored = object && assess(this.#policy, object, () => undefined);
    if (stored?.keys.some((key) => sameKey(key, claim))) return { ...holder, successor: stored.successor };
    return reservationLeftMs(claim, this.#connection.kube.clock.now()) > 0 ? holder : undefined;
  }

  /** CI often has the right to read claims and nothing else. The claim is then taken at its word. */
  async #get(kind: GovernedKind, holder: string): Promise<KubeObject | 'unreadable' | undefined> {
    const { kube, signal } = this.#connection;
    try {
      const location = isOurKind(kind)
        ? HELM_RELEASES
        : (this.#locations.get(kind) ?? (await locateKind(kube, kind, signal)));
      this.#locations.set(kind, location);
      if (typeof location === 'string') return location === 'absent' ? undefined : 'unreadable';
      return await kube.get(location, parseHolder(holder), signal);
    } catch (error) {
      if (hasCode(error, 403)) return 'unreadable';
      throw error;
    }
  }
}
