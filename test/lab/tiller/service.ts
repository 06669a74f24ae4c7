import { messageOf } from '../../../src/kube/errors.ts';
import type { Code, Deployment, Method, Release, Requests } from '../../../src/tiller/messages.ts';
import type { Applier } from './applier.ts';
import { joined, sortDocuments } from './documents.ts';
import type { Storage } from './storage.ts';
import type { RenderTemplates } from './templates.ts';

type Service = { [M in Method]: (request: Requests[M]) => Promise<Release | Release[]> };

function checkName(name: string): void {
  if (name === '') throw new Error('no release provided');
  if (/^[A-Za-z0-9]([\w.-]{0,51}[A-Za-z0-9])?$/.test(name)) return;
  throw new Error(
    'invalid release name, must match regex ^(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])+$ and the length must not be longer than 53',
  );
}

function inState(release: Release, code: Code, description = release.info.description): Release {
  return { ...release, info: { ...release.info, description, status: { ...release.info.status, code } } };
}

const now = (at = Date.now()) => ({ seconds: Math.floor(at / 1000), nanos: (at % 1000) * 1e6 });
const isDeployed = ({ info }: Release): boolean => info.status.code === 'DEPLOYED';

/** The calls that helm-tenancy makes, with their writes in Tiller's order. */
export function releaseService(storage: Storage, applier: Applier, renderTemplates: RenderTemplates): Service {
  /** Tiller only logs most of its failures to store a record. */
  const record = (release: Release) => storage.update(release).catch(console.error);
  const historyOrNone = (name: string): Promise<Release[]> => storage.history(name).catch(() => []);

  async function render(
    { name, chart, values, dryRun }: Deployment,
    namespace: string,
    version: number,
  ): Promise<Release> {
    if (!chart) throw new Error('no chart provided');
    const options = {
      Name: name,
      Namespace: namespace,
      Revision: version,
      IsInstall: version === 1,
      IsUpgrade: version > 1,
    };
    const files = await renderTemplates(chart, values, options);
    const notes = files.find(([path]) => path === `${chart.metadata.name}/templates/NOTES.txt`)?.[1] ?? '';
    const documents = files.filter(([path]) => !path.endsWith('NOTES.txt'));
    try {
      const info = {
        status: { code: version === 1 ? 'PENDING_INSTALL' : 'PENDING_UPGRADE', notes },
        lastDeployed: now(),
      } as const;
      const description = dryRun
        ? 'Dry run complete'
        : version === 1
          ? 'Initial install underway'
          : 'Preparing upgrade';
      return {
        name,
        namespace,
        version,
        chart,
        config: values,
        ...sortDocuments(documents),
        info: { ...info, description },
      };
    } catch (error) {
      throw dryRun && version === 1 ? new Error(`${messageOf(error)}\n${joined(documents)}`) : error;
    }
  }

  async function failing(release: Release, what: string, error: unknown): Promise<never> {
    await record(inState(release, 'FAILED', `${what} "${release.name}" failed: ${messageOf(error)}`));
    throw error;
  }

  return {
    async InstallRelease(request) {
      const { name, namespace, reuseName } = request;
      if (name.length > 53) throw new Error(`release name "${name}" exceeds max length of 53`);
      const [old] = await historyOrNone(name);
      if (old && !reuseName) {
        throw new Error(
          `a release named ${name} already exists.\nRun: helm ls --all ${name}; to check the status of the release\nOr run: helm del --purge ${name}; to delete it`,
        );
      }
      if (old && !['DELETED', 'FAILED'].includes(old.info.status.code))
        throw new Error(`a release named ${name} is in use, cannot re-use a name that is still in use`);

      let release = await render(request, namespace, 1);
      if (request.dryRun) {
        if (!release.hooks.some(({ events }) => events.includes('CRD_INSTALL')))
          await applier.build(namespace, release.manifest);
        return release;
      }
      await applier.runHooks(release, 'CRD_INSTALL', request);
      await applier
        .build(namespace, release.manifest)
        .catch((error) => Promise.reject(new Error(`validation failed: ${messageOf(error)}`)));
      await applier.runHooks(release, 'PRE_INSTALL', request);
      if (old) {
        await record(inState(old, 'SUPERSEDED'));
        release = { ...release, version: old.version + 1 };
      }
      await storage.create(release).catch(console.error);
      await (old ? applier.update(old, release, request) : applier.create(namespace, release.manifest, request))
        .catch((error) => failing(release, 'Release', error))
        .catch((error) => Promise.reject(old ? error : new Error(`release ${name} failed: ${messageOf(error)}`)));
      await applier.runHooks(release, 'POST_INSTALL', request).catch((error) => failing(release, 'Release', error));
      release = inState(release, 'DEPLOYED', 'Install complete');
      await record(release);
      return release;
    },

    async UpdateRelease(request) {
      checkName(request.name);
      const history = await historyOrNone(request.name);
      const [latest, current] = [history[0], history.find(isDeployed)];
      if (!latest || !current) throw new Error(`"${request.name}" has no deployed releases`);
      if (latest.info.status.code.startsWith('PENDING'))
        throw new Error('another operation (install/upgrade/rollback) is in progress');
      const keepsOld = !request.resetValues && ['', '{}\n'].includes(request.values?.raw ?? '') && current.config?.raw;
      const values = keepsOld ? current.config! : request.values;
      let release = await render({ ...request, values }, current.namespace, latest.version + 1);
      await applier.build(release.namespace, release.manifest);
      if (request.dryRun) return release;

      await storage.create(release);
      await applier.runHooks(release, 'PRE_UPGRADE', request);
      await applier
        .update(current, release, request)
        .catch((error) => record(current).then(() => failing(release, 'Upgrade', error)));
      await applier.runHooks(release, 'POST_UPGRADE', request);
      await record(inState(current, 'SUPERSEDED'));
      release = inState(release, 'DEPLOYED', 'Upgrade complete');
      await storage.update(release);
      return release;
    },

    async RollbackRelease(request) {
      checkName(request.name);
      const [latest, ...older] = await storage.history(request.name);
      const target = await storage.revision(request.name, request.version || latest.version - 1);
      const copy = {
        ...target,
        namespace: latest.namespace,
        version: latest.version + 1,
        info: { ...target.info, lastDeployed: now() },
      };
      const release = inState(copy, 'PENDING_ROLLBACK', `Rollback to ${target.version}`);
      await storage.create(release);
      await applier.runHooks(release, 'PRE_ROLLBACK', request);
      await applier
        .update(latest, release, request)
        .catch((error) => record(inState(latest, 'SUPERSEDED')).then(() => failing(release, 'Rollback', error)));
      await applier.runHooks(release, 'POST_ROLLBACK', request);
      for (const old of [latest, ...older.filter(isDeployed)]) await record(inState(old, 'SUPERSEDED'));
      await storage.update(inState(release, 'DEPLOYED'));
      return inState(release, 'DEPLOYED');
    },

    async UninstallRelease(request) {
      checkName(request.name);
      const history = await storage.history(request.name);
      const [latest] = history;
      const errors: string[] = [];
      if (latest.info.status.code !== 'DELETED') {
        await applier.runHooks(latest, 'PRE_DELETE', request);
        await record(inState(latest, 'DELETING'));
        errors.push(...(await applier.delete(latest)));
        await applier.runHooks(latest, 'POST_DELETE', request).catch((error) => errors.push(messageOf(error)));
      } else if (!request.purge) {
        throw new Error(`the release named "${request.name}" is already deleted`);
      }
      const deleted = inState(latest, 'DELETED', 'Deletion complete');
      if (request.purge) {
        for (const release of history.toReversed()) await storage.delete(release);
        return deleted;
      }
      await record(deleted);
      if (errors.length > 0) throw new Error(`deletion completed with ${errors.length} error(s): ${errors.join('; ')}`);
      return deleted;
    },

    async GetHistory({ name, max }) {
      checkName(name);
      return (await storage.history(name)).slice(0, max);
    },

    async GetReleaseContent({ name, version }) {
      checkName(name);
      return storage.revision(name, version);
    },
  };
}
