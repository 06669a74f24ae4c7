import { once } from 'node:events';
import { extname } from 'node:path';
import { Worker } from 'node:worker_threads';
import { type ParsedIndex, parseIndex } from './index-parser.ts';

const INLINE_BYTES = 256 * 1024;
const HEAP_MIB = 768;
const TIMEOUT_MS = 60_000;

let previous: Promise<unknown> = Promise.resolve();

/** A large index is parsed in a thread of its own, one at a time: it takes seconds, and the Lease needs renewing. */
export async function readIndex(bytes: Uint8Array): Promise<ParsedIndex> {
  if (bytes.length <= INLINE_BYTES) return parseIndex(bytes);
  const parsed = previous.then(() => parseInWorker(bytes));
  previous = parsed;
  return parsed;
}

async function parseInWorker(workerData: Uint8Array): Promise<ParsedIndex> {
  const worker = new Worker(new URL(`./index-worker${extname(import.meta.url)}`, import.meta.url), {
    workerData,
    resourceLimits: { maxOldGenerationSizeMb: HEAP_MIB },
  });
  try {
    const [parsed] = await once(worker, 'message', { signal: AbortSignal.timeout(TIMEOUT_MS) });
    return parsed as ParsedIndex;
  } catch {
    return { problem: `it cannot be read within ${HEAP_MIB} MiB and ${TIMEOUT_MS / 1000} s` };
  } finally {
    await worker.terminate();
  }
}
