import { randomUUID } from 'node:crypto';
import { mkdir, readdir, readFile, rename, rm, stat, utimes, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { MIB, Outgrown } from '../sandbox/limits.ts';

interface Wanted {
  /** The load must have begun at this time or later. */
  since: number;
  /** A larger value is not read, and fails with `Outgrown`. */
  budgetBytes: number;
}

const MAX_BYTES = 128 * MIB;
/** What each file counts as at least, which also bounds their number. */
const MIN_FILE_BYTES = MIB / 16;

/** Keeps the newest downloads in a folder that all workers share. Keys are digests, and a file's time is its load's. */
export class Cache {
  readonly #directory: string;
  readonly #loading = new Map<string, { value: Promise<Buffer>; startedAt: number }>();

  constructor(directory: string) {
    this.#directory = directory;
  }

  /** `load` is given the value that is too old, if there is one. Failures are not kept. */
  async get(key: string, { since, budgetBytes }: Wanted, load: (stale: Buffer | undefined) => Promise<Buffer>) {
    for (;;) {
      const loaded = await this.read(key, budgetBytes);
      if (loaded !== undefined && loaded.startedAt >= since) return loaded.value;
      const loading = this.#loading.get(key);
      if (loading === undefined) return this.#load(key, () => load(loaded?.value));
      if (loading.startedAt >= since) return loading.value;
      // Loads take turns, and all who waited for this one share the next.
      await loading.value.catch(() => undefined);
    }
  }

  async read(key: string, budgetBytes = Infinity): Promise<{ value: Buffer; startedAt: number } | undefined> {
    const path = join(this.#directory, key);
    const found = await stat(path).catch(() => undefined);
    if (found === undefined) return undefined;
    if (found.size > budgetBytes) throw new Outgrown('output');
    const value = await readFile(path).catch(() => undefined);
    return value && { value, startedAt: Math.round(found.mtimeMs) };
  }

  async write(key: string, value: Buffer, startedAt = Date.now()): Promise<void> {
    await mkdir(this.#directory, { recursive: true, mode: 0o700 });
    await this.#makeRoom(value.length);
    // Under another name first, so that no worker reads half of it.
    const draft = join(this.#directory, randomUUID());
    await writeFile(draft, value, { mode: 0o600 });
    await utimes(draft, startedAt / 1000, startedAt / 1000);
    await rename(draft, join(this.#directory, key));
  }

  #load(key: string, load: () => Promise<Buffer>): Promise<Buffer> {
    const startedAt = Date.now();
    const value = load()
      .then((it) => this.write(key, it, startedAt).then(() => it))
      .finally(() => this.#loading.delete(key));
    this.#loading.set(key, { value, startedAt });
    return value;
  }

  async #makeRoom(bytes: number): Promise<void> {
    const paths = (await readdir(this.#directory)).map((name) => join(this.#directory, name));
    const files = await Promise.all(
      paths.map(async (path) => ({ path, stats: await stat(path).catch(() => undefined) })),
    );
    let total = bytes;
    for (const { path, stats } of files.sort((a, b) => (b.stats?.ctimeMs ?? 0) - (a.stats?.ctimeMs ?? 0))) {
      total += Math.max(stats?.size ?? 0, MIN_FILE_BYTES);
      if (total > MAX_BYTES) await rm(path, { force: true });
    }
  }
}
