import { gunzipSync, gzipSync } from 'node:zlib';
import { CONFIG_MAPS, SECRETS } from '../../../src/api/built-in.ts';
import type { Resource } from '../../../src/api/object.ts';
import type { KubeClient } from '../../../src/kube/client.ts';
import { decode, encode, type Release } from '../../../src/tiller/messages.ts';
import { soon } from '../tenant.ts';

/** One ConfigMap or Secret for each revision. */
export class Storage {
  readonly #kube: KubeClient;
  readonly #namespace: string;
  readonly #resource: Resource;
  readonly #historyMax: number;

  constructor(kube: KubeClient, namespace: string, driver: string, historyMax: number) {
    if (driver !== 'configmap' && driver !== 'secret') throw new Error(`the test server has no ${driver} storage`);
    this.#kube = kube;
    this.#namespace = namespace;
    this.#resource = driver === 'secret' ? SECRETS : CONFIG_MAPS;
    this.#historyMax = historyMax;
  }

  /** Newest first. It rejects when there is none. */
  async history(name: string): Promise<[Release, ...Release[]]> {
    const selection = { namespace: this.#namespace, labelSelector: `NAME=${name},OWNER=TILLER` };
    const records = await this.#kube.list<{ data: { release: string } }>(this.#resource, selection, soon());
    const [latest, ...older] = records
      .map(({ data }) => (this.#resource === SECRETS ? atob(data.release) : data.release))
      .map((payload) => decode('Release', gunzipSync(Buffer.from(payload, 'base64'))))
      .sort((a, b) => b.version - a.version);
    if (latest === undefined) throw new Error(`release: "${name}" not found`);
    return [latest, ...older];
  }

  async revision(name: string, version: number): Promise<Release> {
    const found = (await this.history(name)).find((release) => version === 0 || release.version === version);
    if (found === undefined) throw new Error(`release: "${name}.v${version}" not found`);
    return found;
  }

  async create(release: Release): Promise<void> {
    if (this.#historyMax > 0) {
      const history: Release[] = await this.history(release.name).catch(() => []);
      const deployed = history.find(({ info }) => info.status.code === 'DEPLOYED');
      const excess = deployed ? Math.max(history.length + 1 - this.#historyMax, 0) : 0;
      for (const old of history
        .filter((it) => it !== deployed)
        .reverse()
        .slice(0, excess))
        await this.delete(old);
    }
    await this.#kube.create(this.#resource, this.#record(release), soon());
  }

  /** With no resourceVersion, so the last writer wins. */
  async update(release: Release): Promise<void> {
    await this.#kube.replace(this.#resource, this.#record(release), soon());
  }

  delete(release: Release): Promise<void> {
    return this.#kube.delete(this.#resource, this.#record(release).metadata, soon());
  }

  #record(release: Release) {
    const { name, version, info } = release;
    const labels = { OWNER: 'TILLER', NAME: name, VERSION: String(version), STATUS: info.status.code };
    const payload = gzipSync(encode('Release', release)).toString('base64');
    return {
      metadata: { namespace: this.#namespace, name: `${name}.v${version}`, labels },
      data: { release: this.#resource === SECRETS ? btoa(payload) : payload },
    };
  }
}
