import { ReleaseFailure } from '../api/failure.ts';
import type { HelmReleaseSpec } from '../api/helm-release.ts';
import { type KubeObject, typeMetaOf } from '../api/object.ts';
import { pause } from '../async/pause.ts';
import { ignoring } from '../kube/errors.ts';
import { withLiveFields } from '../manifest/crd-fields.ts';
import { servedBy } from '../manifest/crds.ts';
import { isCrd } from '../manifest/kinds.ts';
import type { Located, Rendered } from '../manifest/refs.ts';
import type { Crds } from '../plan/snapshot.ts';
import type { PassContext } from './context.ts';
import type { Deployer } from './deployer.ts';
import { notServed, refusedWrite } from './refusal.ts';

const ESTABLISH_TRIES = 300;

/** Which objects of a chart's crds/ folders need writing. */
export async function crdsToWrite(crds: Rendered[], mode: HelmReleaseSpec['crds'], deployer: Deployer): Promise<Crds> {
  const { objects: all } = await deployer.locate({ objects: crds, hooks: [] });
  if (mode === 'CreateReplace') return { objects: all, replace: true };
  const objects: Located[] = [];
  for (const located of all) {
    // Discovery is open to all, so a CRD that an admin installed asks no right of the tenant.
    const exists =
      (await servedCount(located.object, deployer)) > 0 || (await deployer.read(located.ref)) !== undefined;
    if (!exists) objects.push(located);
  }
  return { objects, replace: false };
}

/** They are no part of the release, so nothing ever deletes them. Resolves once their kinds are served. */
export async function writeCrds({ objects, replace }: Crds, context: PassContext): Promise<void> {
  for (const located of objects) await write(located, replace, context.deployer).catch(refusedWrite(located.ref));
  for (const { object } of objects) await untilServed(object, context);
}

/** Resolves at once for anything but a CRD. */
export async function untilServed(crd: KubeObject, { deployer, sandbox }: PassContext): Promise<void> {
  for (let tries = 0; (await servedCount(crd, deployer)) < servedBy(crd).length; tries += 1) {
    if (tries === ESTABLISH_TRIES)
      throw new ReleaseFailure('ApplyFailed', `CRD ${crd.metadata.name} is not being served; see its status.`);
    await sandbox.waitFor(pause(100, deployer.signal));
  }
}

async function write(located: Located, replace: boolean, { kube, signal }: Deployer): Promise<void> {
  const { resource, ref, object } = located;
  if (resource === undefined) throw notServed(ref);
  // crds/ can hold anything, and what it holds bears no owner's mark. So only a real CRD is ever replaced.
  const live = replace && isCrd(object) ? await kube.get(resource, ref, signal) : undefined;
  // What others put on it stays: without helm.sh/resource-policy, a release that once had it would delete it.
  const metadata = {
    ...object.metadata,
    ...live?.metadata,
    namespace: ref.namespace,
    labels: { ...live?.metadata.labels, ...object.metadata.labels },
    annotations: { ...live?.metadata.annotations, ...object.metadata.annotations },
  };
  if (live === undefined) await kube.create(resource, { ...object, metadata }, signal).catch(ignoring(409));
  else await kube.replace(resource, { ...withLiveFields(object, live).object, metadata }, signal);
}

async function servedCount(crd: KubeObject, { discovery, signal }: Deployer): Promise<number> {
  const kinds = servedBy(crd).map(typeMetaOf);
  return (await Promise.all(kinds.map((kind) => discovery.findLive(kind, signal)))).filter(Boolean).length;
}
