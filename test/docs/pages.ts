import { globSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { parse } from 'yaml';
import type { Cluster } from '../lab/cluster.ts';
import { clusterTool, PROGRAM, ROOT } from '../lab/tools.ts';

export const PAGES = globSync(['*.md', 'docs/**/*.md', 'certs/*.md'], { cwd: ROOT });
export const read = (page: string): string => readFileSync(join(ROOT, page), 'utf8');

export function blocks(page: string, language: string): string[] {
  const fences = read(page).matchAll(new RegExp(`^( *)\`\`\`${language}\\n(.*?)^ *\`\`\`$`, 'gms'));
  return [...fences].map(([, indent = '', text = '']) => text.replace(new RegExp(`^${indent}`, 'gm'), ''));
}

/** The spec of the tenant's guide's example that shows this field. */
export function exampleOf(field: string): object {
  const example = blocks('docs/helmrelease.md', 'yaml').find(
    (it) => it.startsWith('spec:') && it.includes(`${field}:`),
  );
  if (example === undefined) throw new Error(`the guide has no example of ${field}`);
  return parse(example).spec;
}

/** Runs a documented command in the checkout, against this cluster or none. */
export function shell(script: string, cluster?: Cluster) {
  const env = {
    KUBECONFIG: cluster?.kubeconfig ?? '/nonexistent',
    HOME: cluster?.directory ?? '/nonexistent',
    PATH: `${dirname(clusterTool('kubectl'))}:${ROOT}/.tools/jq/bin:${process.env['PATH']}`,
  };
  return execa('bash', ['-ec', `helm-tenancy() { '${process.execPath}' '${PROGRAM}' "$@"; }\n${script}`], {
    cwd: ROOT,
    env,
    reject: false,
  });
}
