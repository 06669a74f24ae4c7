import { FAILSAFE_SCHEMA, load, mergeTag, YAMLException } from 'js-yaml';
import { isRecord } from '../api/object.ts';
import { MIB } from '../sandbox/limits.ts';

export interface IndexEntry {
  version: string;
  url: string;
  /** SHA-256 in hex, where the index gives one. */
  digest: string | undefined;
}

/** One line of JSON for each chart, `[name, entries]`, so that a reader parses only the one that it needs. */
export type ParsedIndex = { lines: string } | { problem: string };

// Every scalar stays text, so that version 1.10 is not read as 1.1.
const SCHEMA = FAILSAFE_SCHEMA.withTags(mergeTag);
const MAX_ENTRIES = 500_000;
const MAX_CHARTS = 20_000;
const MAX_MIB_PER_CHART = 8;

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

  const lines: string[] = [];
  let count = 0;
  for (const [name, versions] of Object.entries(index['entries'])) {
    if (!Array.isArray(versions)) continue;
    // Aliases let a small file stand for any number of entries.
    count += versions.length;
    if (count > MAX_ENTRIES) return { problem: `it lists more than ${MAX_ENTRIES} chart versions` };
    const line = `\n${JSON.stringify([name, versions.flatMap(entryOf)])}`;
    if (line.length > MAX_MIB_PER_CHART * MIB)
      return { problem: `it lists more than ${MAX_MIB_PER_CHART} MiB of versions for one chart` };
    if (lines.push(line) > MAX_CHARTS) return { problem: `it lists more than ${MAX_CHARTS} charts` };
  }
  return { lines: `${lines.join('')}\n` };
}

export function entriesIn(lines: Buffer, name: string): IndexEntry[] | undefined {
  const start = lines.indexOf(`\n[${JSON.stringify(name)},`);
  if (start === -1) return undefined;
  return (JSON.parse(lines.toString('utf8', start, lines.indexOf('\n', start + 1))) as [string, IndexEntry[]])[1];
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
