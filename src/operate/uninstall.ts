import {
  ADMISSION_POLICIES,
  ADMISSION_POLICY_BINDINGS,
  CONFIG_MAPS,
  MUTATING_WEBHOOKS,
  STATEFUL_SETS,
  VALIDATING_WEBHOOKS,
} from '../api/built-in.ts';
import { FINALIZER, HELM_RELEASES, type HelmRelease } from '../api/helm-release.ts';
import {
  ADMISSION_BINDING_NAMES,
  ADMISSION_POLICY_NAMES,
  GOVERNED_CONFIGURATION_NAME,
  LEASE_NAME,
  SYNC_RECORD_NAME,
  WEBHOOK_CONFIGURATION_NAME,
} from '../api/installation.ts';
import type { Resource } from '../api/object.ts';
import { pause } from '../async/pause.ts';
import type { KubeClient } from '../kube/client.ts';
import { hasCode, ignoring } from '../kube/errors.ts';
import { removeFinalizer } from '../kube/finalizer.ts';
import { evictAll } from '../replicas/evict-all.ts';
import { installationNamespace } from './session.ts';

export interface Uninstall {
  kube: KubeClient;
  namespace: string;
  dryRun?: boolean;
  signal: AbortSignal;
  say: (line: string) => void;
}

const WAIT_FOR_REVISIONS_MS = 120_000;

/** Each step can be repeated, so an interrupted run is finished by running it again. */
export async function uninstall(job: Uninstall): Promise<void> {
  const { kube, namespace, signal, say } = job;
  const selection = { namespace, labelSelector: 'app.kubernetes.io/name=helm-tenancy' };
  const statefulSets = await kube.list(STATEFUL_SETS, selection, signal);
  const address = { name: WEBHOOK_CONFIGURATION_NAME };
  const home = await installationNamespace(job, namespace);
  if (home !== namespace) throw new Error(`helm-tenancy is installed in ${home}: pass --namespace=${home}`);

  const step = async (what: string, run: () => Promise<unknown>): Promise<void> => {
    say(job.dryRun ? `Would ${what}.` : `${what.replace(/^./, (first) => first.toUpperCase())}...`);
    if (!job.dryRun) await run();
  };

  // First, because a registration that outlives its pod blocks every deploy, and the webhook restores finalizers.
  await step('delete the webhook configurations', async () => {
    await kube.delete(VALIDATING_WEBHOOKS, { name: GOVERNED_CONFIGURATION_NAME }, signal).catch(ignoring(404));
    for (const resource of [VALIDATING_WEBHOOKS, MUTATING_WEBHOOKS])
      await kube.delete(resource, address, signal).catch(ignoring(404));
  });
  // Before the finalizers, which it would put back.
  await step('stop the reconciler', async () => {
    for (const { metadata } of statefulSets) {
      await kube.patch(STATEFUL_SETS, metadata, [{ op: 'add', path: '/spec/replicas', value: 0 }], signal);
    }
    await revisionsEnd(job);
    await evictAll(kube, { namespace, name: LEASE_NAME }, signal);
    // So that a later install claims what was created meanwhile before it admits anything.
    await kube.delete(CONFIG_MAPS, { namespace, name: SYNC_RECORD_NAME }, signal).catch(ignoring(404));
  });
  // After the last revision, which they confine. Nobody is left to lift spec.protect.
  await step('delete the admission policies', async () => {
    await deleteAll(ADMISSION_POLICY_BINDINGS, ADMISSION_BINDING_NAMES, job);
    await deleteAll(ADMISSION_POLICIES, ADMISSION_POLICY_NAMES, job);
  });
  await step(`remove the finalizer of ${(await finalized(job)).length} HelmReleases`, () => removeFinalizers(job));
  if (!job.dryRun)
    say('Done. Every release is still running. Now run helm uninstall, or kubectl delete --ignore-not-found -k.');
}

async function deleteAll(resource: Resource, names: string[], { kube, signal }: Uninstall): Promise<void> {
  for (const name of names) await kube.delete(resource, { name }, signal).catch(ignoring(404));
}

async function helmReleases({ kube, signal }: Uninstall): Promise<HelmRelease[]> {
  return (await kube.list<HelmRelease>(HELM_RELEASES, {}, signal).catch(ignoring(404))) ?? [];
}

async function finalized(job: Uninstall): Promise<HelmRelease[]> {
  return (await helmReleases(job)).filter(({ metadata }) => metadata.finalizers?.includes(FINALIZER));
}

/** A revision that is cut off stays pending, and there will be nobody to carry it on. */
async function revisionsEnd(job: Uninstall): Promise<void> {
  const deadline = performance.now() + WAIT_FOR_REVISIONS_MS;
  for (;;) {
    // A release that only waits for its workloads is Progressing too, but its revision is applied.
    const busy = (await helmReleases(job)).filter(
      ({ status }) =>
        status?.wait?.since === undefined && status?.conditions?.some(({ reason }) => reason === 'Progressing'),
    );
    if (busy.length === 0) return;
    if (performance.now() > deadline) {
      for (const { metadata } of busy)
        job.say(`Helm did not finish for ${metadata.namespace}/${metadata.name}; check it with helm history.`);
      return;
    }
    await pause(2000, job.signal);
  }
}

async function removeFinalizers(job: Uninstall): Promise<void> {
  // An API server may call a webhook for a moment after its configuration is gone, and objects change meanwhile.
  for (let round = 0; round < 10; round += 1) {
    const objects = await finalized(job);
    if (objects.length === 0) return;
    if (round > 0) await pause(1000, job.signal);
    for (const object of objects) {
      await removeFinalizer(job.kube, object, job.signal).catch((error: unknown) => {
        if (!hasCode(error, 409, 422, 500)) throw error;
      });
    }
  }
  throw new Error(
    'finalizers keep coming back. Is a GitOps tool reinstalling helm-tenancy? Suspend it and run this again.',
  );
}
