import { existsSync, realpathSync, statSync } from 'node:fs';
import { dirname, join, sep } from 'node:path';

/** The folder itself, and then each one above it. */
export function ancestorsOf(folder: string): string[] {
  return dirname(folder) === folder ? [folder] : [folder, ...ancestorsOf(dirname(folder))];
}

export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(join(folder, sep));
}

/** The checkouts that a folder is in, the nearest first. A submodule is in two. */
export function gitRootsOf(folder: string): string[] {
  return ancestorsOf(folder).filter((it) => existsSync(join(it, '.git')));
}

/** What is at a path, by its real path. Undefined if it is neither a file nor a folder. */
export function locate(path: string): { real: string; isFolder: boolean } | undefined {
  try {
    const stats = statSync(path);
    const isFolder = stats.isDirectory();
    return isFolder || stats.isFile() ? { real: realpathSync.native(path), isFolder } : undefined;
  } catch {
    return undefined;
  }
}
