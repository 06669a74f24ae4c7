import { basename, dirname, join, posix, sep } from 'node:path';
import { execa } from 'execa';
import { ancestorsOf, gitRootsOf, isWithin, locate } from '../read/paths.ts';
import { isUnresolved } from './placeholders.ts';

/** Whether kustomize or helmfile would fetch this path. */
export function isRemote(path: string): boolean {
  return /^[\w+]+:\/\/|^\w+::|^[\w-]+@|^[\w-]+(\.[\w-]+)+[/:]/.test(path);
}

/** A URL may carry a password or a token. */
export function withoutCredentials(url: string): string {
  return url.replace(/(?<=\/\/)[^/]*@/, '').replace(/\?.*/s, '');
}

/** The same for the HTTPS and SSH addresses of a repository, and for its forks. */
function repositoryName(url: string): string {
  return basename(url.replaceAll(':', '/'), '.git').toLowerCase();
}

/** The checkout around a folder: where the paths in Flux's and Argo CD's objects start, and which URLs mean it. */
export class Repository {
  /** The folders that may be its top, the likeliest first. Without Git there is no telling for certain. */
  readonly tops: string[];
  readonly #gitRoot: string | undefined;
  readonly #boundary: string;
  readonly #names: string[];

  static async around(folder: string, urls: string[]): Promise<Repository> {
    const [gitRoot] = gitRootsOf(folder);
    if (gitRoot === undefined) return new Repository(folder, undefined, urls);
    const remotes = await execa('git', ['config', '--get-regexp', '^remote[.].*[.]url$'], {
      cwd: gitRoot,
      reject: false,
    });
    return new Repository(folder, gitRoot, [...urls, ...(remotes.stdout?.match(/\S+$/gm) ?? [])]);
  }

  private constructor(folder: string, gitRoot: string | undefined, urls: string[]) {
    const above = ancestorsOf(folder);
    const clusters = above.find((it) => basename(it) === 'clusters');
    const limit = gitRoot ?? (above.includes(process.cwd()) ? process.cwd() : clusters ? dirname(clusters) : folder);
    this.tops = [...new Set([gitRoot ?? folder, ...above.filter((it) => isWithin(it, limit))])];
    this.#gitRoot = gitRoot;
    this.#boundary = gitRootsOf(folder).at(-1) ?? limit;
    this.#names = urls.map(repositoryName);
  }

  /** No controller reads outside its checkout, and a pull request must not get CI's files into a finding. */
  contains(real: string): boolean {
    return isWithin(real, this.#boundary);
  }

  /** Undefined if either side has no URL to compare. */
  isAt(url: string | undefined): boolean | undefined {
    if (url === undefined || isUnresolved(url) || this.#names.length === 0) return undefined;
    return this.#names.includes(repositoryName(url));
  }

  /**
   * The folder at `path` in a source. `isOurs` is undefined where nothing says whether that source is this
   * repository: then a path that exists here is taken as the sign, except the top, which exists in every one.
   */
  folderAt(path: string, isOurs: boolean | undefined, tops = this.tops): string | undefined {
    const inside = posix.resolve('/', path);
    if (isOurs === false || (isOurs === undefined && inside === '/')) return undefined;
    return tops.map((top) => locate(join(top, inside))).find((it) => it?.isFolder && this.contains(it.real))?.real;
  }

  /** The folder `clusters/NAME` that a file is in, which by convention stands for one cluster. */
  clusterFolderOf(file: string): string | undefined {
    return ancestorsOf(dirname(file)).find(
      (it) => basename(dirname(it)) === 'clusters' && isWithin(dirname(dirname(it)), this.#gitRoot ?? sep),
    );
  }
}
