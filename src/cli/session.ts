import { resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { type Command, Option } from 'commander';
import { hasCode, messageOf } from '../kube/errors.ts';
import type { HelmSession } from '../operate/helm-session.ts';
import type { Session } from '../operate/session.ts';
import type { Survey } from '../operate/survey.ts';
import type { Policy } from '../policy/policy.ts';
import { type Cluster, type KubectlOptions, withKubectlOptions } from './cluster.ts';
import { displayed } from './output.ts';
import { hostAndPort, type TillerTlsOptions, tillerAddress, withTillerTlsOptions } from './tiller-options.ts';

export interface HelmOptions extends KubectlOptions, TillerTlsOptions {
  helmBin: string;
  policy?: string;
  host?: string;
}

export function sessionOf(cluster: Cluster): Session {
  return { ...cluster, warn: (warning) => console.error(displayed(`Warning: ${warning}`)) };
}

/** For a command that reads Helm's records or renders a chart. */
export function withHelmOptions(command: Command, namespace?: { help: string }): Command {
  return withTillerTlsOptions(
    withKubectlOptions(command, namespace)
      .option('--helm-bin <path>', 'the Helm 3 or 4 program', 'helm')
      .option('--policy <file>', "the TenancyPolicy, if you may not read the cluster's")
      .addOption(
        new Option('--host <host:port>', "Tiller's address, if Tiller keeps the releases").argParser(hostAndPort),
      ),
  );
}

export async function withHelm<T>(
  cluster: Cluster,
  options: HelmOptions,
  run: (session: HelmSession) => Promise<T>,
): Promise<T> {
  const base = sessionOf(cluster);
  // Helm runs in a folder of its own, where a relative path would mean something else.
  const helmBin = options.helmBin.includes('/') ? resolve(options.helmBin) : options.helmBin;
  const session = { ...base, helmBin, policy: await policyOf(options, base) };
  if (options.host === undefined) return run(session);
  const { TillerClient } = await import('../tiller/client.ts');
  const tiller = new TillerClient(tillerAddress(options.host, options));
  return run({ ...session, tiller }).finally(() => tiller.close());
}

export async function policyOf(options: Pick<HelmOptions, 'policy'>, { kube, signal, warn }: Session): Promise<Policy> {
  if (options.policy !== undefined) return (await import('../inspect/check/policy-file.ts')).readPolicy(options.policy);
  try {
    const { policy, skipped } = await (await import('../inspect/scan/policy-in-force.ts')).policyInForce(kube, signal);
    for (const { message } of skipped) warn(message);
    return policy;
  } catch (error) {
    if (!hasCode(error, 403)) throw error;
    warn('you may not read the TenancyPolicy, so its defaults are assumed. --policy takes a copy of it.');
    return (await import('../policy/policy.ts')).compilePolicy(undefined);
  }
}

/** For a command that needs little more of the policy than its kinds, so that a tenant is not warned of it each time. */
export async function surveyFor(cluster: Cluster, within: string | undefined): Promise<Survey> {
  const session = sessionOf(cluster);
  const policy = await policyOf({}, { ...session, warn() {} });
  return (await import('../operate/survey.ts')).surveyOf(session, policy, within);
}

/** `-` is standard input. */
export async function readInput(file: string): Promise<string> {
  if (file === '-') return text(process.stdin);
  const { readText } = await import('../inspect/read/files.ts');
  return readText(file).catch((error: unknown) => Promise.reject(new Error(`${file}: ${messageOf(error)}`)));
}
