import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Method } from '../../src/tiller/messages.ts';

export const FIXTURES = join(import.meta.dirname, '../fixtures/tiller');

/** One call to a real Tiller 2.17. */
export interface Exchange {
  id: string;
  method: Method;
  /** Set when Helm's own client made the request from this archive. */
  chart?: string;
  metadata: Record<string, string>;
  request: { base64: string; json: any };
  responses: { base64: string; json: any }[];
  grpc: { code: number; message: string };
  kubernetesWrites?: string[];
}

export const EXCHANGES: Exchange[] = readFileSync(join(FIXTURES, 'exchanges.jsonl'), 'utf8')
  .trim()
  .split('\n')
  .map((line) => JSON.parse(line));

export function exchange(id: string): Exchange {
  const found = EXCHANGES.find((it) => it.id === id);
  if (found === undefined) throw new Error(`no recording ${id}`);
  return found;
}

export const bytesOf = ({ base64 }: { base64: string }): Buffer => Buffer.from(base64, 'base64');
