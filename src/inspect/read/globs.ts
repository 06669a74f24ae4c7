import { globSync } from 'node:fs';
import { matchesGlob } from 'node:path';

/** The folders that a pattern starts with before its first wildcard, and the rest. */
export function splitAtWildcard(pattern: string): { literal: string; rest: string } {
  const [literal = ''] = /^[^*?[]*(\/|$)/.exec(pattern) ?? [];
  return { literal, rest: pattern.slice(literal.length) };
}

/** The paths below `folder` that Go's filepath.Glob finds, in which no wildcard crosses a slash. */
export function goGlob(pattern: string, folder: string): string[] {
  return globSync(withoutExtensions(pattern), { cwd: folder }).sort();
}

/** The paths that `git ls-files` lists, in which wildcards cross slashes, and a folder stands for all that is in it. */
export function gitGlob(pattern: string, folder: string): string[] {
  const { literal, rest } = splitAtWildcard(pattern);
  const below = globSync(`./${withoutExtensions(literal)}/**/{*,.*}`, { cwd: folder });
  // Node's wildcards stop at a slash and at a leading dot, so neither is shown to them.
  const flat = (path: string): string => `_${path.replaceAll('/', '\0')}`;
  const matches = (path: string): boolean => rest === '' || matchesGlob(flat(path), flat(withoutExtensions(pattern)));
  return [...goGlob(pattern, folder), ...below.filter(matches)];
}

/** Go and Git know neither `**` nor braces and parentheses, which Node gives a meaning. */
function withoutExtensions(pattern: string): string {
  return pattern.replace(/\*+/g, '*').replace(/[{(]/g, '[$&]');
}
