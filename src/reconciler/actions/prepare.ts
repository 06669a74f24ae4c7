import { ReleaseFailure } from '../../api/failure.ts';
import type { ObjectRef } from '../../api/helm-release.ts';
import type { KubeObject } from '../../api/object.ts';
import { EngineError, type Plan, type Rendering, type Revision, type Source } from '../../engines/engine.ts';
import { ValuesSyntaxError } from '../../engines/helm/engine.ts';
import { chartRequest } from '../chart-request.ts';
import type { Desired } from '../desired.ts';
import { checkEscalation, checkNamespaces, checkRights, HELM_VERBS } from '../objects/confinement.ts';
import { isCrd } from '../objects/crd-kinds.ts';
import { describeRefs, type Located, locate, placedOutside, refId } from '../objects/located.ts';
import { isHook, isTestHook, readObjects } from '../objects/manifest.ts';
import { isStillOurs, kept, ownershipOf } from '../objects/ownership.ts';
import { survey } from '../objects/survey.ts';
import { transform } from '../objects/transform.ts';
import { asFailure, type EnginePass } from '../pass.ts';
import { applyCrds, type CrdWork, crdWork } from './crds.ts';
import { storedObjects } from './stored.ts';

export interface Prepared {
  plan: Plan;
  placed: ObjectRef[];
}

interface Occupant {
  ref: ObjectRef;
  uid: string;
}

interface Job {
  pass: EnginePass;
  desired: Desired;
  source: Source;
  /** Empty for an install. */
  history: Revision[];
}

/** Fetches, renders and checks the chart. Nothing is written, but for crds/ once everything has passed the check. */
export async function prepare(pass: EnginePass, desired: Desired, history: Revision[]): Promise<Prepared> {
  try {
    const { files, trimmedSchemas } = await pass.fetchChart(await chartRequest(pass, desired.spec), pass.signal);
    if (trimmedSchemas.length > 0) {
      const message = `${trimmedSchemas.slice(0, 3).join(', ')} refers to other files or URLs. Those parts were not fetched or applied.`;
      await pass.recordEvent(pass.object, { type: 'Warning', reason: 'SchemaReferenceIgnored', message });
    }
    return await planFor({ pass, desired, history, source: { chart: files, values: desired.values.texts } });
  } catch (error) {
    if (!(error instanceof ValuesSyntaxError)) throw asFailure(error, 'RenderFailed', desired.values.texts);
    throw new ReleaseFailure('ValuesInvalid', `${desired.values.origins[error.index]} ${error.message}.`);
  }
}

async function planFor(job: Job): Promise<Prepared> {
  const { pass, desired, source } = job;
  const { engine, release, signal } = pass;
  const crds = await crdWork(pass, source, desired.spec.crds);
  if (crds.objects.length > 0) {
    await check(job, await renderOrExplain(job, crds), crds);
    await applyCrds(pass, crds);
  }
  const rendering = await renderOrExplain(job);
  const { objects, present } = await check(job, rendering);
  const preexisting = job.history.length === 0 ? present : [];
  // What was there before a first install becomes ours to delete only once that install has succeeded.
  const created = objects.filter(({ object, ref }) => !isTestHook(object) && !preexisting.some((it) => it.ref === ref));
  const plan = {
    rendering,
    // Deleting a CRD deletes every tenant's objects of that kind.
    objects: objects.map(({ object }) => (isCrd(object) ? kept(object) : object)),
    values: source.values,
    owner: pass.mark,
    inputs: desired.inputs,
    preexisting: preexisting.map(({ uid }) => uid),
  };
  return { plan, placed: placedOutside(pass.namespace, created) };

  /** A dry run stops at the first object it may not read or does not know. Rendering offline shows them all. */
  async function renderOrExplain({ history }: Job, pending?: CrdWork): Promise<Rendering> {
    try {
      return await engine.render(release, source, history.length === 0 ? 'install' : 'upgrade', signal);
    } catch (error) {
      if (!(error instanceof EngineError) || error instanceof ValuesSyntaxError) throw error;
      const offline = await engine.render(release, source, 'offline', signal).catch(() => Promise.reject(error));
      if (pending !== undefined) return offline;
      await check(job, offline);
      throw error;
    }
  }
}

async function check(
  job: Job,
  rendering: Rendering,
  crds?: CrdWork,
): Promise<{ objects: Located[]; present: Occupant[] }> {
  const { pass, desired } = job;
  const rendered = await readObjects([rendering.manifest, ...rendering.hooks], pass.readYaml, pass.signal);
  for (const object of rendered) transform(object, pass.mark, pass.policy);
  const objects = await locate(rendered, pass, [...rendered, ...(crds?.objects.map(({ object }) => object) ?? [])]);
  const applied = objects.filter(({ object }) => !isTestHook(object));

  const unserved = applied.find(({ resource }) => resource === undefined)?.ref;
  if (unserved !== undefined) {
    const message = `the cluster does not serve ${unserved.apiVersion} ${unserved.kind}, which the chart uses. Install its CRD first.`;
    throw new ReleaseFailure('RenderFailed', message);
  }
  checkNamespaces([...(crds?.objects ?? []), ...objects], [pass.namespace, ...(desired.spec.targetNamespaces ?? [])]);
  await checkRights(pass, [...(crds ? [crds] : []), { objects: applied, verbs: HELM_VERBS }]);
  await checkEscalation(pass, applied);
  return { objects, present: await checkOccupants(job, applied) };
}

/** Refuses to overwrite what is not this release's, and resolves to what is. */
async function checkOccupants({ pass, history }: Job, objects: Located[]): Promise<Occupant[]> {
  const current = history.find(({ status }) => status === 'deployed') ?? history[0];
  const listed = new Set(current && (await storedObjects(pass, current)).objects.map(({ ref }) => refId(ref)));
  const hooks = new Set(objects.filter(({ object }) => isHook(object)).map(({ ref }) => refId(ref)));
  const mayWrite = (ref: ObjectRef, live: KubeObject): boolean =>
    ownershipOf(live, pass) === 'ours' ||
    (listed.has(refId(ref)) && isStillOurs(live, pass)) ||
    // Helm deletes whatever bears a hook's name before it runs the hook. That is for leftover hooks only.
    (hooks.has(refId(ref)) &&
      isHook(live) &&
      (ref.namespace === pass.namespace || ownershipOf(live, pass) === 'unmarked'));

  const sightings = await survey(
    pass,
    objects.map(({ ref }) => ref),
  );
  const present = sightings.filter((sighting) => sighting.state === 'present');
  const taken = present.filter(({ ref, live }) => !mayWrite(ref, live)).map(({ ref }) => ref);
  if (taken.length > 0) {
    throw new ReleaseFailure(
      'ObjectConflict',
      `the chart would overwrite ${describeRefs(taken)}, which this release does not own. Nothing was applied. ` +
        'Remove what is in the way, or give the chart other names.',
    );
  }
  return present.map(({ ref, live }) => ({ ref, uid: live.metadata.uid ?? '' }));
}
