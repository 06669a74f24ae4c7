import { createReadStream, existsSync, readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { messageOf } from '../../kube/errors.ts';
import type { Problem } from '../report.ts';
import type { Exclusion } from './exclude.ts';

const MAX_FILE_BYTES = 32 * 1024 * 1024;
const TOO_LARGE = 'it is larger than the limit of 32 MiB; split it';
const MANIFEST_NAME = /\.(ya?ml|json)$|(^|\/)Kustomization$/i;
/** These hold no manifests, but may be helmfiles or declare releases for another tool. */
const TOOL_FILE_NAME = /\.(gotmpl|ya?ml\.tm?pl|tf|tofu|toml)$|(^|\/)(helmfile|Tiltfile)$/i;
export const STDIN = '-';

export interface ListedFile {
  /** As the user would write it. */
  path: string;
  real: string;
  /** The real path of the folder that the user named, unless the file itself was named. */
  folder?: string;
}

export interface Listing {
  files: ListedFile[];
  /** The real paths of charts' template folders, whose files are not YAML until they are rendered. */
  templates: string[];
  /** The real paths of hidden files and folders, which are read only where a build names them. */
  hidden: string[];
  problems: Problem[];
}

export function isToolFile(path: string): boolean {
  return TOOL_FILE_NAME.test(path);
}

export function isHidden(name: string): boolean {
  return name.startsWith('.') || name === 'node_modules';
}

/** The files that `paths` stand for, each once and in a stable order. */
export function listFiles(paths: string[], excludes: Exclusion): Listing {
  const listing: Listing = { files: [], templates: [], hidden: [], problems: [] };
  const seen = new Set<string>();
  const isWanted = (path: string): boolean => MANIFEST_NAME.test(path) || TOOL_FILE_NAME.test(path);
  const visit = (path: string, folder?: string): void => {
    const named = folder === undefined;
    try {
      const stats = statSync(path);
      if (!stats.isDirectory() && !named && !(stats.isFile() && isWanted(path))) return;
      // A pipe, as in <(kustomize build), has no real path.
      const real = stats.isFIFO() ? path : realpathSync.native(path);
      if (seen.has(real) || excludes(real)) return;
      seen.add(real);
      const name = named ? '' : basename(path);
      if (isHidden(name)) {
        if (name !== '.git' && name !== 'node_modules') listing.hidden.push(real);
      } else if (!stats.isDirectory()) {
        listing.files.push({ path, real, folder });
      } else if (name === 'templates' && existsSync(join(path, '../Chart.yaml'))) {
        listing.templates.push(real);
      } else {
        for (const child of readdirSync(path).sort()) visit(join(path, child), folder ?? real);
      }
    } catch (error) {
      if (named || isWanted(path) || (error as NodeJS.ErrnoException).code !== 'ENOENT') {
        listing.problems.push({ file: path, message: messageOf(error) });
      }
    }
  };
  for (const path of new Set(paths)) {
    if (path === STDIN) listing.files.push({ path, real: path });
    else visit(path);
  }
  return listing;
}

async function* atMost(stream: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let size = 0;
  for await (const chunk of stream) {
    size += chunk.length;
    if (size > MAX_FILE_BYTES) throw new Error(TOO_LARGE);
    yield chunk;
  }
}

/** Also reads standard input, a pipe or a device. */
export async function readText(path: string): Promise<string> {
  if (path !== STDIN && statSync(path).isFile()) return readFile(path);
  return decode(await buffer(atMost(path === STDIN ? process.stdin : createReadStream(path))));
}

export function readFile(path: string): string {
  if (statSync(path).size > MAX_FILE_BYTES) throw new Error(TOO_LARGE);
  return decode(readFileSync(path));
}

function decode(bytes: Buffer): string {
  const text = new TextDecoder().decode(bytes);
  if (text.includes('\0')) throw new Error('it is not UTF-8 text; if it is UTF-16, save it as UTF-8');
  return text;
}
