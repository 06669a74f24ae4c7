import { setTimeout } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { NAMESPACES } from '../../../src/api/built-in.ts';
import { isRecord, type KubeObject, type Resource } from '../../../src/api/object.ts';
import { type KubeClient, pathOf } from '../../../src/kube/client.ts';
import { Discovery } from '../../../src/kube/discovery.ts';
import { ignoring, messageOf } from '../../../src/kube/errors.ts';
import type { Release } from '../../../src/tiller/messages.ts';
import { soon } from '../tenant.ts';
import { annotation, documentsOf, parsed } from './documents.ts';

interface Item {
  resource: Resource;
  object: KubeObject;
}

export interface Options {
  timeout?: number;
  wait?: boolean;
  disableHooks?: boolean;
  cleanupOnFail?: boolean;
}

const idOf = ({ object: { kind, metadata } }: Item): string => `${kind}/${metadata.namespace}/${metadata.name}`;
/** Go's JSON reader ignores the case of a field's name. */
const itemsOf = (document: any): any => Object.entries(document ?? {}).find(([key]) => /^items$/iu.test(key))?.[1];
const isKept = (policy: string | undefined): boolean => policy !== undefined && policy !== 'delete';
const holds = (live: any, type: string): boolean =>
  live.status?.conditions?.some((it: any) => it.type === type && it.status === 'True') ?? false;

/** From the old manifest to the new. Tiller never looks at the live object. */
function mergePatch(before: unknown, after: unknown): unknown {
  if (!isRecord(before) || !isRecord(after)) return after ?? null;
  const changed = Object.keys({ ...before, ...after }).filter((key) => !isDeepStrictEqual(before[key], after[key]));
  return Object.fromEntries(changed.map((key) => [key, mergePatch(before[key], after[key])]));
}

/** Writes manifests to the cluster with its own rights, and with no thought for whose objects they name. */
export class Applier {
  readonly #kube: KubeClient;
  readonly #discovery: Discovery;

  constructor(kube: KubeClient) {
    this.#kube = kube;
    this.#discovery = new Discovery(kube);
  }

  async build(home: string, manifest: string): Promise<Item[]> {
    const items: Item[] = [];
    for (const object of documentsOf(manifest)
      .map(parsed)
      .flatMap((it) => itemsOf(it) ?? it ?? [])) {
      const resource = await this.#discovery.find(object, soon());
      if (resource === undefined)
        throw new Error(
          `unable to recognize "": no matches for kind "${object.kind}" in version "${object.apiVersion}"`,
        );
      const namespace = resource.namespaced ? object.metadata.namespace || home : undefined;
      items.push({ resource, object: { ...object, metadata: { ...object.metadata, namespace } } });
    }
    return items;
  }

  async create(namespace: string, manifest: string, options: Options = {}): Promise<Item[]> {
    if (namespace === '') throw new Error('resource name may not be empty');
    if (!(await this.#kube.get(NAMESPACES, { name: namespace }, soon())))
      await this.#kube.create(NAMESPACES, { metadata: { name: namespace } }, soon());
    const items = await this.build(namespace, manifest);
    if (items.length === 0) throw new Error('no objects visited');
    // Tiller starts them together, so one failure does not spare the rest.
    const errors: unknown[] = [];
    for (const { resource, object } of items)
      await this.#kube.create(resource, object, soon()).catch((error) => errors.push(error));
    if (errors.length > 0) throw errors[0];
    if (options.wait) await this.#untilReady(items, options);
    return items;
  }

  async update(from: Release, to: Release, options: Options): Promise<void> {
    const [before, after] = [
      await this.build(to.namespace, from.manifest),
      await this.build(to.namespace, to.manifest),
    ];
    const created: Item[] = [];
    try {
      const errors: string[] = [];
      for (const item of after) {
        const { resource, object } = item;
        if (!(await this.#get(item))) {
          await this.#kube
            .create(resource, object, soon())
            .catch((error) => Promise.reject(new Error(`failed to create resource: ${messageOf(error)}`)));
          created.push(item);
          continue;
        }
        const old = before.find((it) => idOf(it) === idOf(item));
        if (old === undefined) {
          const { name, namespace = '' } = object.metadata;
          throw new Error(
            `kind ${object.kind} with the name "${name}" in "${namespace}" already exists in the cluster and wasn't defined in the previous release.`,
          );
        }
        if (isDeepStrictEqual(old.object, object)) continue;
        const headers = { 'content-type': 'application/merge-patch+json' };
        await this.#kube
          .call({
            method: 'PATCH',
            path: pathOf(resource, object.metadata),
            headers,
            body: mergePatch(old.object, object),
            signal: soon(),
          })
          .catch((error) => errors.push(messageOf(error)));
      }
      if (errors.length > 0) throw new Error(errors.join(' && '));
      for (const item of before.filter((old) => !after.some((it) => idOf(it) === idOf(old)))) {
        const live = await this.#get(item);
        if (!isKept(live?.metadata.annotations?.['helm.sh/resource-policy']))
          await this.#delete(item).catch(() => undefined);
      }
      if (options.wait) await this.#untilReady(after, options);
    } catch (error) {
      for (const item of options.cleanupOnFail ? created : []) await this.#delete(item);
      throw error;
    }
  }

  /** Resolves to the errors. */
  async delete({ namespace, manifest }: Release): Promise<string[]> {
    const errors: string[] = [];
    for (const document of documentsOf(manifest)
      .reverse()
      .filter((it) => !isKept(annotation(it, 'resource-policy'))))
      await this.#deleteAll(namespace, document).catch((error) => errors.push(messageOf(error)));
    return errors;
  }

  async runHooks({ hooks, namespace }: Release, event: string, options: Options): Promise<void> {
    const weight = (manifest: string): number => Number(annotation(manifest, 'hook-weight') ?? 0);
    const due = hooks
      .filter(({ events }) => !options.disableHooks && events.includes(event))
      .map(({ manifest }) => manifest);
    const deleteOn = async (policy: string, manifest: string): Promise<void> => {
      if (annotation(manifest, 'hook-delete-policy')?.includes(policy)) await this.#deleteAll(namespace, manifest);
    };
    for (const manifest of due.sort((a, b) => weight(a) - weight(b))) {
      await deleteOn('before-hook-creation', manifest);
      const jobs = (await this.create(namespace, manifest)).filter(({ object }) => object.kind === 'Job');
      await this.#until(jobs, options, (live) => {
        if (live && holds(live, 'Failed')) throw new Error('Job failed');
        return !live || holds(live, 'Complete');
      }).catch((error) => deleteOn('hook-failed', manifest).then(() => Promise.reject(error)));
    }
    for (const manifest of due) await deleteOn('hook-succeeded', manifest);
  }

  #untilReady(items: Item[], options: Options): Promise<void> {
    const workloads = items.filter(({ object }) => ['Pod', 'Deployment', 'StatefulSet'].includes(object.kind));
    return this.#until(workloads, options, (live) => {
      if (live === undefined) throw new Error('not found');
      return live.kind === 'Pod' ? holds(live, 'Ready') : (live.status.readyReplicas ?? 0) >= live.spec.replicas;
    });
  }

  async #until(items: Item[], { timeout }: Options, isDone: (live: any) => boolean): Promise<void> {
    const deadline = Date.now() + (timeout || 300) * 1000;
    while ((await Promise.all(items.map((item) => this.#get(item)))).map(isDone).includes(false)) {
      if (Date.now() > deadline) throw new Error('timed out waiting for the condition');
      await setTimeout(250);
    }
  }

  #get({ resource, object }: Item): Promise<KubeObject | undefined> {
    return this.#kube.get(resource, object.metadata, soon()).catch(ignoring(404));
  }

  #delete({ resource, object }: Item): Promise<void> {
    return this.#kube.delete(resource, object.metadata, soon()).catch(ignoring(404));
  }

  async #deleteAll(namespace: string, manifest: string): Promise<void> {
    for (const item of await this.build(namespace, manifest)) await this.#delete(item);
  }
}
