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

export interface RecordOptions extends KubectlOptions, TillerTlsOptions {
  helmBin: string;
  host?: string;
}

export interface HelmOptions extends RecordOptions {
  policy?: string;
}

export function sessionOf(cluster: Cluster): Session {
  return { ...cluster, warn: (warning) => console.error(displayed(`Warning: ${warning}`)) };
}

/** For a command that reads Helm's records. */
export function withRecordOptions(command: Command, namespace?: { help: string }): Command {
  const host = new Option('--host <host:port>', "Tiller's address, if Tiller keeps the releases");
  withKubectlOptions(command, namespace).option('--helm-bin <path>', 'the Helm 3 or 4 program', 'helm');
  return withTillerTlsOptions(command.addOption(host.argParser(hostAndPort)));
}

/** For a command that also renders a chart, which depends on the policy. */
export function withHelmOptions(command: Command, namespace?: { help: string }): Command {
  return withRecordOptions(command, namespace).option(
    '--policy <file>',
    "the TenancyPolicy, if you may not read the cluster's",
  );
}

export async function withHelm<T>(
  cluster: Cluster,
  options: HelmOptions,
  run: (session: HelmSession) => Promise<T>,
): Promise<T> {
  const policy = await knownPolicy(options, sessionOf(cluster));
  return withRecords(cluster, options, (session) =>
    run({ ...session, ...(policy && { policy, isPolicyKnown: true }) }),
  );
}

/** The session has the default policy, since records read the same under any. */
export async function withRecords<T>(
  cluster: Cluster,
  options: RecordOptions,
  run: (session: HelmSession) => Promise<T>,
): Promise<T> {
  // Helm runs in a folder of its own, where a relative path would mean something else.
  const helmBin = options.helmBin.includes('/') ? resolve(options.helmBin) : options.helmBin;
  const session = { ...sessionOf(cluster), helmBin, policy: await defaultPolicy(), isPolicyKnown: false };
  if (options.host === undefined) return run(session);
  const { TillerClient } = await import('../tiller/client.ts');
  const tiller = new TillerClient(tillerAddress(options.host, options));
  return run({ ...session, tiller }).finally(() => tiller.close());
}

const defaultPolicy = async (): Promise<Policy> => (await import('../policy/policy.ts')).compilePolicy(undefined);

export async function policyOf(options: Pick<HelmOptions, 'policy'>, session: Session): Promise<Policy> {
  return (await knownPolicy(options, session)) ?? defaultPolicy();
}

/** Undefined if the user may not read it. */
async function knownPolicy(
  options: Pick<HelmOptions, 'policy'>,
  { kube, signal, warn }: Session,
): Promise<Policy | undefined> {
  if (options.policy !== undefined) return (await import('../inspect/check/policy-file.ts')).readPolicy(options.policy);
  try {
    const { policy, skipped } = await (await import('../inspect/scan/policy-in-force.ts')).policyInForce(kube, signal);
    for (const { message } of skipped) warn(message);
    return policy;
  } catch (error) {
    if (!hasCode(error, 403)) throw error;
    warn('you may not read the TenancyPolicy, so its defaults are assumed. --policy takes a copy of it.');
    return undefined;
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
