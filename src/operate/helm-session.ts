import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { HelmRelease } from '../api/helm-release.ts';
import { chartFetcher } from '../charts/fetcher.ts';
import { Deployer, type Rights } from '../deployer/deployer.ts';
import { requestOf } from '../deployer/request.ts';
import type { ValuesSource } from '../deployer/values.ts';
import { helmEngines } from '../engines/helm/engine.ts';
import { Discovery } from '../kube/discovery.ts';
import type { Notice } from '../plan/step.ts';
import type { Policy } from '../policy/policy.ts';
import { type OpenedRelease, openRelease } from '../releases/release.ts';
import { DEFAULT_LIMITS } from '../sandbox/limits.ts';
import { Sandbox } from '../sandbox/sandbox.ts';
import type { TillerClient } from '../tiller/client.ts';
import { installationNamespace, type Session } from './session.ts';

/** For a command that reads Helm's records or renders a chart. */
export interface HelmSession extends Session {
  policy: Policy;
  /** If not, `policy` is the default one. */
  isPolicyKnown: boolean;
  helmBin: string;
  /** Set if releases are kept by Tiller. */
  tiller?: TillerClient;
  /** Whose rights the release is read and rendered with. Default: the user's. */
  rights?: Rights;
  /** ConfigMaps and Secrets that would be applied with the HelmRelease, and count in place of the cluster's. */
  valuesSources?: ValuesSource[];
}

/** Opens a release as the reconciler would, on the user's machine. `object` need not be stored. */
export async function withRelease<T>(
  object: HelmRelease,
  session: HelmSession,
  work: (release: OpenedRelease) => Promise<T>,
): Promise<T> {
  const { kube, credentials, policy, signal, helmBin, tiller, rights = { kube, own: kube } } = session;
  const ownNamespace = await installationNamespace(session);
  const workDirectory = await mkdtemp(join(tmpdir(), 'helm-tenancy-'));
  const request = requestOf(object, policy);
  const context = {
    request,
    deployer: new Deployer(request, rights, new Discovery(kube), signal),
    sandbox: new Sandbox({ limits: DEFAULT_LIMITS, size: 'large', workDirectory }),
    memo: {},
    watch: async () => undefined,
    tell: async ({ message }: Notice) => session.warn(message),
    status: () => object.status ?? {},
    untilDeleted: signal,
    remember: async () => undefined,
  };
  const openEngine = tiller
    ? (await import('../engines/tiller/engine.ts')).tillerEngines(tiller)
    : helmEngines(credentials);
  const tools = {
    openEngine,
    fetchChart: chartFetcher(join(workDirectory, 'charts')),
    helmBin,
    workDirectory,
    ownNamespace,
  };
  try {
    return await work({ ...openRelease(context, tools), unapplied: session.valuesSources });
  } finally {
    await rm(workDirectory, { recursive: true, force: true });
  }
}
