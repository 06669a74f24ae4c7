import { ReleaseFailure } from '../api/failure.ts';
import { digest } from '../naming/digest.ts';
import { shown } from '../policy/repository-url.ts';
import type { Cache } from './cache.ts';
import { type Answer, type Download, download, type RepositoryAccess } from './download.ts';
import { MAX_RETRY_AFTER_MS } from './limits.ts';

/** Downloads for one request. `access` replaces the request's own, as when a registry has given a token. */
export type Get = (request: Download, access?: RepositoryAccess) => Promise<Answer>;

/** Remembers which servers asked us to wait, and sends them nothing until then. */
export class RateLimits {
  readonly #cache: Cache;

  constructor(cache: Cache) {
    this.#cache = cache;
  }

  /** A wait holds for one repository and login, so no tenant can close a server to others by what it asks for. */
  downloader({ repository, access: own }: { repository: URL; access: RepositoryAccess }, signal: AbortSignal): Get {
    return async (request, access = own) => {
      const key = digest(JSON.stringify([repository.href, own.authorization, own.ca, request.url.origin]), 64);
      await this.#throwIfHeld(key);
      const answer = await download(access, request, signal);
      const waitMs = retryAfterMs(answer);
      if (waitMs > 0) {
        const until = Date.now() + waitMs;
        const message = `${shown(answer.url)} answered HTTP ${answer.status} and asked to wait. It is not asked again before ${new Date(until).toISOString()}.`;
        await this.#cache.write(key, Buffer.from(JSON.stringify({ until, message })));
        await this.#throwIfHeld(key);
      }
      return answer;
    };
  }

  async #throwIfHeld(key: string): Promise<void> {
    const stored = await this.#cache.read(key);
    const hold = stored && (JSON.parse(stored.value.toString()) as { until: number; message: string });
    if (hold === undefined || hold.until <= Date.now()) return;
    throw new ReleaseFailure('ChartUnavailable', hold.message, { retryAfterMs: hold.until - Date.now() });
  }
}

/** The header holds seconds or a date (RFC 9110, 10.2.3). A date is on the server's clock. */
function retryAfterMs({ status, headers }: Answer): number {
  if (status !== 429 && status !== 503) return 0;
  const text = String(headers['retry-after']).trim();
  const now = Date.parse(String(headers['date'])) || Date.now();
  const waitMs = /^\d+$/.test(text) ? Number(text) * 1000 : Date.parse(text) - now;
  return Math.min(waitMs || 0, MAX_RETRY_AFTER_MS);
}
