import { asJsonYaml } from '../api/json.ts';
import type { KubeObject } from '../api/object.ts';
import { type PatchOperation, pathOf } from '../kube/client.ts';
import { messageOf } from '../kube/errors.ts';
import { runsOnce } from '../manifest/health.ts';
import { FIELD_MANAGER } from '../manifest/managed-fields.ts';
import {
  aroundRepeats,
  isSchemaError,
  withoutRepeats,
  withoutSchemaErrors,
  withRepeats,
} from '../manifest/schema-errors.ts';
import type { ApplyStep } from '../plan/step.ts';
import type { Deployer } from './deployer.ts';
import { notServed } from './refusal.ts';

// Writes one object, also where Helm 3 would take it and a server-side apply does not.

export interface Applied {
  /** As the API server stored it, or would. Undefined for a dry run that could not tell. */
  result: KubeObject | undefined;
  /** The fields that had to be left out, and why. */
  removed: string[];
  /** The schema's complaints that those answer. */
  complaints: string[];
}

/** An apply that names a version creates the object, or fails with 409 if any exists: none has this version. */
const ONLY_IF_ABSENT = { resourceVersion: '1' };

export async function applyWithinSchema(step: ApplyStep, deployer: Deployer, dryRun: boolean): Promise<Applied> {
  const { live, ref } = step;
  const { uid, resourceVersion } = live?.metadata ?? { uid: undefined, ...ONLY_IF_ABSENT };
  const versioned = (body: KubeObject) => ({ ...body, metadata: { ...body.metadata, uid, resourceVersion } });
  const query = dryRun ? '&dryRun=All' : '';
  const applied: Applied = { result: undefined, removed: [], complaints: [] };
  for (let { body } = step; ; ) {
    try {
      const yaml = Buffer.from(asJsonYaml(versioned(body)));
      return { ...applied, result: await send(step, 'apply-patch+yaml', yaml, `&force=true${query}`, deployer) };
    } catch (error) {
      const complaint = messageOf(error);
      if (!isSchemaError(complaint)) throw error;
      // The lists of a Job or a Pod cannot change, not even in a dry run.
      const around = live && runsOnce(ref) ? aroundRepeats(body, live, complaint) : undefined;
      if (around !== undefined)
        return {
          ...applied,
          result: await send(step, 'strategic-merge-patch+json', versioned(around), query, deployer),
        };
      const mended = withoutSchemaErrors(body, complaint);
      if (mended === undefined)
        return { ...applied, result: await writeRepeats({ ...step, body }, error, query, deployer) };
      body = mended.object;
      applied.removed.push(...mended.removed);
      applied.complaints.push(complaint);
    }
  }
}

/** No apply can give a list two items of one key. So a dry run merges all the rest, and one plain write stores the whole. */
async function writeRepeats(step: ApplyStep, error: unknown, query: string, deployer: Deployer): Promise<KubeObject> {
  const { body, live, resource, ref } = step;
  const rest = withoutRepeats(body, messageOf(error));
  if (rest === undefined || resource === undefined) throw error;
  if (live === undefined) {
    const path = `${pathOf(resource, { namespace: ref.namespace })}?fieldManager=${FIELD_MANAGER}${query}`;
    return deployer.kube.call({ method: 'POST', path, body, signal: deployer.signal });
  }
  const { result = live } = await applyWithinSchema({ ...step, body: rest }, deployer, true);
  // The metadata has the version that was checked.
  const whole = Object.entries(withRepeats(result, body, messageOf(error)));
  const operations = whole.map(([field, value]): PatchOperation => ({ op: 'add', path: `/${field}`, value }));
  return send(step, 'json-patch+json', operations, query, deployer);
}

export function send(
  { resource, ref }: ApplyStep,
  type: string,
  body: unknown,
  query: string,
  { kube, signal }: Deployer,
): Promise<KubeObject> {
  if (resource === undefined) throw notServed(ref);
  const path = `${pathOf(resource, ref)}?fieldManager=${FIELD_MANAGER}${query}`;
  return kube.call({ method: 'PATCH', path, headers: { 'content-type': `application/${type}` }, body, signal });
}
