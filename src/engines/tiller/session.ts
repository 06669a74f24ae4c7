import type { Wait } from '../../sandbox/sandbox.ts';
import { MessageTooLarge, type TillerClient, TillerRefusal, TillerUnreachable } from '../../tiller/client.ts';
import type { Deployment, Method, Release, Requests } from '../../tiller/messages.ts';
import type { EngineContext, HistoryOptions } from '../engine.ts';
import { EngineError, EngineUnavailable } from '../engine-error.ts';
import { BUSY_KEY, begunAt, deployedIn } from './revision.ts';

// Tiller makes five storage requests a second, so an answer can be a long time coming.
const READ_TIMEOUT_MS = 120_000;
const APPLY_SECONDS = 30;
// Helm 2's default timeout, for a revision that someone else made.
const UNKNOWN_BUSY_SECONDS = 300;

/** One pass's calls to Tiller about its release, and what they tell of whether Tiller is still working on it. */
export class TillerSession {
  readonly #client: TillerClient;
  readonly #context: EngineContext;
  readonly #name: string;

  constructor(client: TillerClient, context: EngineContext) {
    this.#client = client;
    this.#context = context;
    this.#name = context.request.owner.release.name;
  }

  /** Newest first, and back to the deployed revision if there is one. Each carries its chart, so no further unless asked. */
  async history({ whole = false }: HistoryOptions = {}): Promise<Release[]> {
    const { sandbox, memo, deployer } = this.#context;
    const reading = this.#historyAtOnce(this.#name, whole, deployer.signal).catch((error: unknown) =>
      error instanceof MessageTooLarge ? this.#historyOneByOne(this.#name, deployer.signal) : Promise.reject(error),
    );
    const releases = await sandbox.waitFor(reading, 'bounded').catch((error: unknown) => {
      // Nothing that a tenant wrote makes this fail: it is Tiller's storage that is in trouble.
      throw error instanceof TillerRefusal ? new EngineUnavailable(error.message) : translated(error);
    });
    // The record comes after the pre-install hooks, and until then the name only looks free.
    if (releases.length === 0 && Date.now() < (memo.tillerCall?.busyUntil ?? 0))
      throw new EngineUnavailable(`Tiller is still working on release ${this.#name}`);
    return releases;
  }

  /** For a call that changes nothing. */
  async read<M extends Method>(
    method: M,
    request: Requests[M],
    signal = this.#context.deployer.signal,
  ): Promise<Release> {
    const [release] = await this.#context.sandbox
      .waitFor(this.#client.call(method, request, withinReadTimeout(signal)), waitOf(request))
      .catch((error: unknown) => Promise.reject(translated(error)));
    if (release === undefined) throw new EngineError(`Tiller's answer to ${method} has no release`);
    return release;
  }

  /** Tiller cannot be told to stop, so the call is noted first, for the next pass to find if this one is cut off. */
  async change<M extends Method>(method: M, request: Requests[M], busySeconds = 0): Promise<void> {
    const { sandbox, memo, deployer, remember } = this.#context;
    const from = Date.now();
    memo.tillerCall = { from, busyUntil: from + (busySeconds + APPLY_SECONDS) * 1000 };
    await remember();
    // Each hook gets the whole timeout, so this only has to free us from a Tiller that hangs.
    const seconds = 10 * ('timeout' in request ? (request.timeout ?? 0) : 0) + 600;
    const signal = AbortSignal.any([deployer.signal, AbortSignal.timeout(seconds * 1000)]);
    try {
      await sandbox.waitFor(this.#client.call(method, request, signal), waitOf(request));
      memo.tillerCall = undefined;
    } catch (error) {
      if (!deployer.signal.aborted) memo.tillerCall = { from, failedAt: Date.now() };
      throw translated(error);
    }
  }

  /**
   * Whether nothing is working on a pending revision any more. If our own call made it, that call's end tells. Tiller
   * outlives a caller that was cut off, so any other is given all the time that it could need.
   */
  isOver(release: Release): boolean {
    const began = begunAt(release);
    const { from = 0, failedAt = 0 } = this.#context.memo.tillerCall ?? {};
    if (from <= began && began <= failedAt) return true;
    const busy = Number(release.chart.metadata.annotations[BUSY_KEY]);
    return Date.now() > began + ((Number.isFinite(busy) ? busy : UNKNOWN_BUSY_SECONDS) + APPLY_SECONDS) * 1000;
  }

  async #historyAtOnce(name: string, whole: boolean, signal: AbortSignal): Promise<Release[]> {
    for (let max = 2; ; max *= 4) {
      const releases = await this.#client.history(name, max, withinReadTimeout(signal));
      if (releases.length < max || (!whole && deployedIn(releases))) return releases;
    }
  }

  async #historyOneByOne(name: string, signal: AbortSignal): Promise<Release[]> {
    const releases = await this.#client.history(name, 1, withinReadTimeout(signal));
    for (let version = (releases[0]?.version ?? 0) - 1; version > 0 && !deployedIn(releases); version--) {
      try {
        releases.push(...(await this.#client.call('GetReleaseContent', { name, version }, withinReadTimeout(signal))));
      } catch (error) {
        // Pruning spares the deployed revision, so it can lie beyond a gap.
        if (!(error instanceof TillerRefusal && error.message === `release: "${name}.v${version}" not found`))
          throw error;
      }
    }
    return releases;
  }
}

/** Editing a record takes several short calls, which have to stay together. Templates, hooks and waits can last. */
function waitOf(request: Requests[Method]): Wait {
  const { dryRun, wait, timeout, disableHooks }: Partial<Deployment> = request;
  return dryRun || wait || (timeout !== undefined && !disableHooks) ? 'open-ended' : 'bounded';
}

function withinReadTimeout(signal: AbortSignal): AbortSignal {
  return AbortSignal.any([signal, AbortSignal.timeout(READ_TIMEOUT_MS)]);
}

function translated(error: unknown): unknown {
  if (error instanceof TillerUnreachable) return new EngineUnavailable(error.message);
  if (!(error instanceof TillerRefusal)) return error;
  // A dry run appends everything that it rendered, Secrets included.
  const [said = ''] = error.message.split('\n---\n# Source: ', 1);
  return new EngineError(said.trimEnd(), { verbatim: true });
}
