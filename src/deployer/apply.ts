import { ReleaseFailure } from '../api/failure.ts';
import type { ObjectRef } from '../api/helm-release.ts';
import { asJsonYaml } from '../api/json.ts';
import type { KubeObject } from '../api/object.ts';
import { type PatchOperation, pathOf } from '../kube/client.ts';
import { hasCode, messageOf } from '../kube/errors.ts';
import { contradictions, FIELD_MANAGER, migratedManagers } from '../manifest/managed-fields.ts';
import { describeRef } from '../manifest/refs.ts';
import { isSchemaError, withoutRepeats, withoutSchemaErrors, withRepeats } from '../manifest/schema-errors.ts';
import type { ApplyStep, Notice } from '../plan/step.ts';
import { Deployer } from './deployer.ts';
import { isStale } from './refusal.ts';

export interface Applied {
  /** As the API server stored it, or would. Undefined for a dry run that could not tell. */
  result: KubeObject | undefined;
  /** The fields that had to be left out, and why. */
  removed: string[];
  /** The schema's complaints that those answer. */
  complaints: string[];
}

export interface ApplyOptions {
  dryRun?: boolean;
  /** For a dry run in a command or the monitor, which may not even write managedFields. */
  readOnly?: boolean;
}

/** An apply that names a version creates the object, or fails with 409 if any exists: none has this version. */
const ONLY_IF_ABSENT = { resourceVersion: '1' };

/** A server-side apply that can only create the object, or change the very version of it that was checked. */
export async function apply(
  step: ApplyStep,
  deployer: Deployer,
  { dryRun = false, readOnly = false }: ApplyOptions = {},
): Promise<Applied> {
  let { live } = step;
  const attempt = () => applyWithinSchema({ ...step, live }, deployer, dryRun);
  const patch = async (object: KubeObject, operations: PatchOperation[]): Promise<KubeObject> => {
    const version: PatchOperation = {
      op: 'replace',
      path: '/metadata/resourceVersion',
      value: object.metadata.resourceVersion,
    };
    return send(step, 'json-patch+json', [version, ...operations], '', deployer);
  };
  const migrate = async (): Promise<void> => {
    const value = live && migratedManagers(live);
    if (live && value) live = await patch(live, [{ op: 'replace', path: '/metadata/managedFields', value }]);
  };
  const overrule = async (object: KubeObject): Promise<KubeObject> => {
    const operations = contradictions(step.body, object).map(
      ({ path, value }): PatchOperation => ({ op: 'replace', path: `/${path.join('/')}`, value }),
    );
    return operations.length === 0 || dryRun ? object : patch(object, operations);
  };

  if (!dryRun) await migrate();
  try {
    const applied = await attempt();
    return { ...applied, result: applied.result && (await overrule(applied.result)) };
  } catch (error) {
    // The object may be invalid only beside a field that the apply would have removed, had Helm been its manager.
    if (live === undefined || !hasCode(error, 422) || isStale(error)) throw error;
    const isContradicted = contradictions(step.body, live).length > 0;
    if (!isContradicted && migratedManagers(live) === undefined) throw error;
    if (dryRun && (isContradicted || readOnly)) return { result: undefined, removed: [], complaints: [] };
    live = await overrule(live);
    await migrate();
    return attempt();
  }
}

async function applyWithinSchema(step: ApplyStep, deployer: Deployer, dryRun: boolean): Promise<Applied> {
  const { uid, resourceVersion } = step.live?.metadata ?? { uid: undefined, ...ONLY_IF_ABSENT };
  const query = `&force=true${dryRun ? '&dryRun=All' : ''}`;
  const applied: Applied = { result: undefined, removed: [], complaints: [] };
  for (let { body } = step; ; ) {
    try {
      const versioned = { ...body, metadata: { ...body.metadata, uid, resourceVersion } };
      return {
        ...applied,
        result: await send(step, 'apply-patch+yaml', Buffer.from(asJsonYaml(versioned)), query, deployer),
      };
    } catch (error) {
      const complaint = messageOf(error);
      if (!isSchemaError(complaint)) throw error;
      const mended = withoutSchemaErrors(body, complaint);
      if (mended === undefined)
        return { ...applied, result: await writeRepeats({ ...step, body }, error, deployer, dryRun) };
      body = mended.object;
      applied.removed.push(...mended.removed);
      applied.complaints.push(complaint);
    }
  }
}

/** No apply can give a list two items of one key. So a dry run merges all the rest, and one plain write stores the whole. */
async function writeRepeats(step: ApplyStep, error: unknown, deployer: Deployer, dryRun: boolean): Promise<KubeObject> {
  const { body, live, resource, ref } = step;
  const rest = withoutRepeats(body, messageOf(error));
  if (rest === undefined || resource === undefined) throw error;
  const query = dryRun ? '&dryRun=All' : '';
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

function send(
  { resource, ref }: ApplyStep,
  type: string,
  body: unknown,
  query: string,
  { kube, signal }: Deployer,
): Promise<KubeObject> {
  if (resource === undefined)
    throw new ReleaseFailure('ApplyFailed', `the cluster does not serve ${ref.apiVersion} ${ref.kind}.`);
  const path = `${pathOf(resource, ref)}?fieldManager=${FIELD_MANAGER}${query}`;
  return kube.call({ method: 'PATCH', path, headers: { 'content-type': `application/${type}` }, body, signal });
}

export function ignoredFieldsNotice(ref: ObjectRef, { removed }: Applied): Notice | undefined {
  const message = `${describeRef(ref)} was applied without a part of it: ${removed.slice(0, 5).join('; ')}.`;
  return removed.length > 0 ? { type: 'Warning', reason: 'FieldIgnored', message } : undefined;
}
