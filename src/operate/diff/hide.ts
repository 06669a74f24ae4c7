import { isDeepStrictEqual } from 'node:util';
import { isRecord, type KubeObject } from '../../api/object.ts';

const HIDDEN = '***';

/** One version of an object, or of a part of it. */
export interface Version<T = unknown> {
  value: T | undefined;
  /** The same part of renderings that no Secret went into. Undefined if none went into this one. */
  dummies: unknown[] | undefined;
}

/** Both versions as they may be shown. What is hidden still shows whether it has changed, as with `kubectl diff`. */
export function hideSecrets(before: Version<KubeObject>, after: Version<KubeObject>): [unknown, unknown] {
  const [old, now] = [withoutSecretData(before), withoutSecretData(after)];
  return [shown(old, now, 'before'), shown(now, old, 'after')];
}

/** Leaves a Secret's dummies with no data to vouch for. */
function withoutSecretData({ value, dummies }: Version<KubeObject>): Version {
  if (value?.apiVersion !== 'v1' || value.kind !== 'Secret') return { value, dummies };
  const keysOnly = (data: unknown) =>
    isRecord(data) ? Object.fromEntries(Object.keys(data).map((key) => [key, undefined])) : undefined;
  const emptied = (dummies ?? [value])
    .filter(isRecord)
    .map((it) => ({ ...it, data: keysOnly(it['data']), stringData: keysOnly(it['stringData']) }));
  return { value, dummies: emptied };
}

function shown(own: Version, other: Version, side: 'before' | 'after'): unknown {
  const { value } = own;
  if (value === undefined || value === null) return value;
  const same = isDeepStrictEqual(value, other.value);
  // Or the version that may be shown would give away the one that may not.
  const judges = same ? [own, other] : [own];
  const vouched = (holds: (dummy: unknown) => boolean, by = judges) =>
    by.every(({ dummies }) => dummies?.some(holds) ?? true);
  const mark = (unchanged: boolean) => (unchanged || other.value === undefined ? HIDDEN : `${HIDDEN} (${side})`);
  const part = (key: string | number) => shown(partOf(own, key), partOf(other, key), side);

  if (Array.isArray(value)) return vouched(Array.isArray) ? value.map((_, index) => part(index)) : mark(same);
  if (isRecord(value)) {
    if (!vouched(isRecord)) return mark(same);
    // A template can make a key out of a value.
    const isPlain = (key: string) => vouched((dummy) => isRecord(dummy) && Object.hasOwn(dummy, key));
    const plain = Object.keys(value).filter(isPlain);
    const rest = (version: unknown) =>
      Object.entries(isRecord(version) ? version : {}).filter(([key]) => !plain.includes(key));
    const more =
      rest(value).length === 0
        ? []
        : [[HIDDEN, mark(rest(value).every(([key, it]) => isDeepStrictEqual(it, partOf(other, key).value)))]];
    return Object.fromEntries([...plain.map((key) => [key, part(key)]), ...more]);
  }
  if (vouched((dummy) => dummy === value)) return value;
  if (typeof value !== 'string' || !vouched((dummy) => typeof dummy === 'string') || !value.includes('\n'))
    return mark(same);

  // A file with one password in it is still worth reading.
  const others = linesOf(other.value);
  const [ownPlain, otherPlain] = [plainLines(own), plainLines(other)];
  const isPlain = (line: string) => ownPlain(line) && (!others.has(line) || otherPlain(line));
  return value
    .split('\n')
    .map((line) => (isPlain(line) ? line : mark(others.has(line))))
    .join('\n');
}

function partOf({ value, dummies }: Version, key: string | number): Version {
  const at = (whole: unknown): unknown =>
    typeof whole === 'object' && whole !== null && Object.hasOwn(whole, key) ? Reflect.get(whole, key) : undefined;
  return { value: at(value), dummies: dummies?.map(at) };
}

function linesOf(...texts: unknown[]): Set<string> {
  return new Set(texts.flatMap((text) => (typeof text === 'string' ? text.split('\n') : [])));
}

function plainLines({ dummies }: Version): (line: string) => boolean {
  const lines = dummies && linesOf(...dummies);
  return (line) => lines?.has(line) ?? true;
}
