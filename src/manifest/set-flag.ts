import { isRecord } from '../api/object.ts';
import { valueAt } from '../naming/field-values.ts';
import type { Table } from './values.ts';

// Helm's grammar for --set, from its package strvals.

const MAX_INDEX = 65_536;
const MAX_DEPTH = 30;

/** `asText` is for --set-string. Its errors name keys, and never a value. */
export function withSet(values: Table, flag: string, { asText = false } = {}): Table {
  const scanner = new Scanner(flag);
  const scalar = (text: string): unknown => (asText ? text : typed(text));
  let result = values;
  while (!scanner.ended) {
    const path = readPath(scanner);
    result = withValue(
      result,
      path,
      scanner.takes('{') ? readList(scanner).map(scalar) : scalar(scanner.until(',').text),
    ) as Table;
  }
  return result;
}

/**
 * The values file that sets one text, at a path that is written as for --set. A file replaces a list whole, so for a path
 * through one it has the rest of that list from `valuesBefore`.
 */
export function tableWith(path: string, text: string, valuesBefore: () => Table): Table {
  const scanner = new Scanner(`${path}=`);
  const steps = readPath(scanner);
  if (!scanner.ended) throw new Error('write "=" in a key as \\=');
  const index = steps.findIndex((step) => typeof step === 'number');
  const toList = steps.slice(0, index).map(String);
  const start = index === -1 ? {} : withValue({}, toList, valueAt(valuesBefore(), ...toList));
  return withValue(start, steps, text) as Table;
}

class Scanner {
  readonly #characters: string[];
  #at = 0;

  constructor(text: string) {
    this.#characters = Array.from(text);
  }

  get ended(): boolean {
    return this.#at >= this.#characters.length;
  }

  takes(character: string): boolean {
    const found = this.#characters[this.#at] === character;
    if (found) this.#at += 1;
    return found;
  }

  /** Reads past the first of `stops` that no backslash escapes. `stop` is undefined at the end. */
  until(stops: string): { text: string; stop: string | undefined } {
    let text = '';
    for (;;) {
      const next = this.#characters[this.#at++];
      if (next === undefined || stops.includes(next)) return { text, stop: next };
      text += next === '\\' ? (this.#characters[this.#at++] ?? '') : next;
    }
  }
}

function readPath(scanner: Scanner): (string | number)[] {
  const path: (string | number)[] = [];
  for (;;) {
    let { text, stop } = scanner.until('=[,.');
    // After an unescaped comma, what looks like a key is often the rest of a value.
    if (stop === undefined || stop === ',') throw new Error('--set takes KEY=VALUE. Write a comma in a value as \\,');
    if (text === '') throw new Error('--set has an empty key');
    path.push(text);
    while (stop === '[') {
      const index = scanner.until(']').text;
      ({ text, stop } = scanner.until('=[.'));
      if (!/^\d+$/.test(index) || Number(index) > MAX_INDEX || text !== '' || stop === undefined)
        throw new Error(
          `--set ${path.join('.')}: expected [N], with N from 0 to ${MAX_INDEX}, and then "=", "." or "["`,
        );
      path.push(Number(index));
    }
    if (path.length > MAX_DEPTH) throw new Error(`--set has a key that is over ${MAX_DEPTH} levels deep`);
    if (stop === '=') return path;
  }
}

function readList(scanner: Scanner): string[] {
  const items: string[] = [];
  for (;;) {
    const { text, stop } = scanner.until(',}');
    if (stop === undefined) throw new Error('--set has a list that does not end with "}"');
    items.push(text);
    if (stop === '}') break;
  }
  scanner.takes(',');
  return items;
}

function typed(text: string): unknown {
  if (/^(true|false|null)$/i.test(text)) return JSON.parse(text.toLowerCase());
  if (!/^(0|[1-9]\d*|[-+]\d+)$/.test(text)) return text;
  const integer = BigInt(text);
  if (BigInt.asIntN(64, integer) !== integer) return text;
  return Number.isSafeInteger(Number(integer)) ? Number(integer) : integer;
}

function withValue(parent: unknown, [step, ...rest]: (string | number)[], value: unknown): unknown {
  if (step === undefined) return value;
  if (typeof step === 'string') {
    const table = isRecord(parent) ? parent : {};
    return { ...table, [step]: withValue(valueAt(table, step), rest, value) };
  }
  const list: unknown[] = Array.isArray(parent) ? parent : [];
  const length = Math.max(list.length, step + 1);
  return Array.from({ length }, (_, at) => (at === step ? withValue(list[at], rest, value) : (list[at] ?? null)));
}
