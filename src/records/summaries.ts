import { RELEASE_SUMMARIES, type ReleaseSummary, type Summary } from '../api/release-summary.ts';
import type { KubeClient, Selection } from '../kube/client.ts';
import { hasCode } from '../kube/errors.ts';
import type { StoredRelease } from '../naming/stored-release.ts';

const UNINSTALL_REFUSED = 'helm-tenancy.dev/uninstall-refused';

/** With a namespace after it, this labels a release that has Secrets there. */
export const SECRETS_IN = 'secrets-in.helm-tenancy.dev/';

const MAX_TRIES = 10;

/** Live reads and compare-and-swap writes of what the webhook knows of each release. */
export class Summaries {
  readonly #kube: KubeClient;
  readonly #listing = new Map<string | undefined, Promise<ReleaseSummary[]>>();

  constructor(kube: KubeClient) {
    this.#kube = kube;
  }

  read(release: StoredRelease, signal: AbortSignal): Promise<ReleaseSummary | undefined> {
    return this.#kube.get<ReleaseSummary>(RELEASE_SUMMARIES, release, signal);
  }

  /**
   * Those that note a refused uninstall, in one namespace or in all. Helm deletes all objects of a kind at once, and
   * their reviews share one call.
   */
  withRefusals(namespace: string | undefined, signal: AbortSignal): Promise<ReleaseSummary[]> {
    const listing =
      this.#listing.get(namespace) ??
      this.list({ namespace, labelSelector: UNINSTALL_REFUSED }, signal).finally(() => this.#listing.delete(namespace));
    this.#listing.set(namespace, listing);
    return listing;
  }

  list(selection: Selection, signal: AbortSignal): Promise<ReleaseSummary[]> {
    return this.#kube.list<ReleaseSummary>(RELEASE_SUMMARIES, selection, signal);
  }

  /** `change` gets the summary as it is stored, starting with `read`, and returns undefined to have none. */
  async update(
    release: StoredRelease,
    read: ReleaseSummary | undefined,
    change: (summary: Summary | undefined) => Summary | undefined,
    signal: AbortSignal,
  ): Promise<void> {
    for (let stored = read, tries = 1; ; stored = await this.read(release, signal), tries += 1) {
      const spec = change(stored?.spec);
      if (JSON.stringify(spec) === JSON.stringify(stored?.spec)) return;
      const metadata = {
        ...release,
        resourceVersion: stored?.metadata.resourceVersion,
        labels: spec && labelsOf(spec),
      };
      try {
        if (spec === undefined) await this.#kube.delete(RELEASE_SUMMARIES, metadata, signal);
        else await this.#kube[stored ? 'replace' : 'create'](RELEASE_SUMMARIES, { metadata, spec }, signal);
        return;
      } catch (error) {
        // A chart may create its release's namespace, and then the summary has to wait for the next write.
        if (stored === undefined && hasCode(error, 404)) return;
        if (!hasCode(error, 404, 409) || tries === MAX_TRIES) throw error;
      }
    }
  }
}

function labelsOf({ refusedUninstalls, deployed }: Summary): Record<string, string> {
  const keys = (deployed?.secretsIn ?? []).map((namespace) => SECRETS_IN + namespace);
  return Object.fromEntries([...keys, ...(refusedUninstalls ? [UNINSTALL_REFUSED] : [])].map((key) => [key, 'true']));
}
