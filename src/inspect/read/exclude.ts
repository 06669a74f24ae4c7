import { existsSync, realpathSync, statSync } from 'node:fs';
import { basename, matchesGlob, relative } from 'node:path';
import { quote } from '../../naming/quote.ts';
import { ancestorsOf, isWithin } from './paths.ts';

/** Whether `--exclude` covers the file or folder at a real path. */
export type Exclusion = (real: string) => boolean;

/** A glob covers what it matches, and all below that. */
export function exclusionOf(globs: string[], paths: string[]): Exclusion {
  if (globs.length === 0) return () => false;
  const starts = ['.', ...paths]
    .filter((path) => existsSync(path) && statSync(path).isDirectory())
    .map((path) => realpathSync.native(path));
  const matchers = globs.map((glob) => matcherOf(glob, starts));
  return (real) => ancestorsOf(real).some((path) => matchers.some((matches) => matches(path)));
}

/** As in .gitignore, a glob with no slash matches at any depth. Others are absolute, or start at one of `starts`. */
function matcherOf(written: string, starts: string[]): (path: string) => boolean {
  const glob = written.replace(/\/$/, '');
  const fromStart = glob.replace(/^\.?\//, '');
  // An unset variable in a script must not make a repository clean.
  if (fromStart === '' || fromStart === '.') throw new Error(`--exclude ${quote(written)} names no file or folder`);
  if (!glob.includes('/')) {
    return (path) =>
      starts.some((start) => path !== start && isWithin(path, start)) && matchesGlob(basename(path), glob);
  }
  return (path) =>
    (glob.startsWith('/') && matchesGlob(path, glob)) ||
    starts.some((start) => !isWithin(start, path) && matchesGlob(relative(start, path), fromStart));
}
