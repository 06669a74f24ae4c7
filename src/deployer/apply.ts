import type { ObjectRef } from '../api/helm-release.ts';
import type { KubeObject } from '../api/object.ts';
import type { PatchOperation } from '../kube/client.ts';
import { hasCode } from '../kube/errors.ts';
import { contradictions, migratedManagers } from '../manifest/managed-fields.ts';
import { describeRef } from '../manifest/refs.ts';
import type { ApplyStep, Notice } from '../plan/step.ts';
import type { Deployer } from './deployer.ts';
import { isStale } from './refusal.ts';
import { type Applied, applyWithinSchema, send } from './within-schema.ts';

export interface ApplyOptions {
  dryRun?: boolean;
  /** For a dry run in a command or the monitor, which may not even write managedFields. */
  readOnly?: boolean;
}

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

export function ignoredFieldsNotice(ref: ObjectRef, { removed }: Applied): Notice | undefined {
  const message = `${describeRef(ref)} was applied without a part of it: ${removed.slice(0, 5).join('; ')}.`;
  return removed.length > 0 ? { type: 'Warning', reason: 'FieldIgnored', message } : undefined;
}
