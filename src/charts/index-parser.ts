import { FAILSAFE_SCHEMA, load, mergeTag, YAMLException } from 'js-yaml';
import { isRecord } from '../api/object.ts';

export interface IndexEntry {
  version: string;
  url: string;
  /** SHA-256 in hex, where the index gives one. */
  digest: string | undefined;
}

export type ParsedIndex = { charts: Map<string, IndexEntry[]>; bytes: number } | { problem: string };

// Every scalar stays text, so that version 1.10 is not read as 1.1.
const SCHEMA = FAILSAFE_SCHEMA.withTags(mergeTag);
const MAX_ENTRIES = 500_000;

/** Keeps only what a download needs. js-yaml reads a large index many times faster than `yaml` does. */
export function parseIndex(bytes: Uint8Array): ParsedIndex {
  let index: unknown;
  try {
    index = load(new TextDecoder().decode(bytes), { schema: SCHEMA, json: true });
  } catch (error) {
    // The parser's own message quotes the text, which may come from a server that the tenant could not read.
    const line = error instanceof YAMLException && error.mark ? ` at line ${error.mark.line + 1}` : '';
    return { problem: `it is not valid YAML${line}` };
  }
  if (!isRecord(index) || !isRecord(index['entries'])) return { problem: 'it has no "entries"' };

  const charts = new Map<string, IndexEntry[]>();
  let count = 0;
  let size = 0;
  for (const [name, versions] of Object.entries(index['entries'])) {
    if (!Array.isArray(versions)) continue;
    // Aliases let a small file stand for any number of entries.
    count += versions.length;
    if (count > MAX_ENTRIES) return { problem: `it lists more than ${MAX_ENTRIES} chart versions` };
    const entries = versions.flatMap(entryOf);
    size += entries.reduce((sum, { version, url }) => sum + version.length + url.length + 200, name.length);
    charts.set(name, entries);
  }
  return { charts, bytes: size };
}

function entryOf(listed: unknown): IndexEntry[] {
  if (!isRecord(listed)) return [];
  const { version, urls, digest } = listed;
  const url: unknown = Array.isArray(urls) ? urls[0] : undefined;
  if (typeof version !== 'string' || typeof url !== 'string' || version.length > 256 || url.length > 4096) return [];
  const hex =
    typeof digest === 'string'
      ? digest
          .replace(/^sha256:/, '')
          .toLowerCase()
          .slice(0, 128)
      : '';
  return [{ version, url, digest: ['', 'null', '~'].includes(hex) ? undefined : hex }];
}
