import { readFileSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { execa } from 'execa';
import { parse } from 'yaml';
import type { Tenant } from './tenant.ts';
import type { TestLab } from './test-lab.ts';
import { HELM, INHERITED, PROGRAM } from './tools.ts';

/** Runs one of our commands as the admin, or as a tenant's user in that tenant's namespace. */
export function command(
  { cluster }: TestLab,
  args: string[],
  { as, input = '' }: { as?: Tenant; input?: string | object } = {},
) {
  let kubeconfig = cluster.kubeconfig;
  if (as !== undefined) {
    const config = parse(readFileSync(kubeconfig, 'utf8'));
    config.users[0].user.as = as.namespace;
    config.contexts[0].context.namespace = as.namespace;
    kubeconfig = cluster.path(`kubeconfig-${as.namespace}`);
    writeFileSync(kubeconfig, JSON.stringify(config));
  }
  const PATH = `${dirname(HELM[4])}:${process.env['PATH']}`;
  return execa(process.execPath, [PROGRAM, ...args], {
    input: typeof input === 'string' ? input : JSON.stringify(input),
    env: { ...INHERITED, PATH, HOME: cluster.directory, TMPDIR: process.env['TMPDIR'], KUBECONFIG: kubeconfig },
    extendEnv: false,
    reject: false,
    timeout: 150_000,
  });
}
