import { ReleaseFailure } from '../api/failure.ts';
import type { ObjectRef } from '../api/helm-release.ts';
import type { TypeMeta } from '../api/object.ts';
import { hasCode, KubeError } from '../kube/errors.ts';
import { describeRef } from '../manifest/refs.ts';
import { isSchemaError } from '../manifest/schema-errors.ts';

/** Whether a write was answered with a no. Others' admission webhooks can deny with any code, and can be down for days. */
export function isRefusedWrite(error: unknown): error is KubeError {
  if (!(error instanceof KubeError) || error.status === undefined || [401, 429].includes(error.code)) return false;
  return error.code < 500 || isSchemaError(error.message) || / webhook "/.test(error.message);
}

/** For `.catch`: a refusal is thrown as a failure, and a fault as it is. */
export function refusedWrite(ref: ObjectRef): (error: unknown) => never {
  return (error) => {
    if (!isRefusedWrite(error)) throw error;
    const said = error.message;
    if (said.includes('failed calling webhook'))
      throw new ReleaseFailure('ApplyFailed', `a webhook that has to admit ${describeRef(ref)} is down.`, {
        said,
        outage: true,
      });
    const advice = isImmutable(error)
      ? ` A field of it cannot be changed. To have it deleted and made again, add "${ref.kind}/${ref.name}" to spec.recreate.`
      : '';
    throw new ReleaseFailure('ApplyFailed', `the API server refused ${describeRef(ref)}.${advice}`, { said });
  };
}

export function notServed({ apiVersion, kind }: TypeMeta): ReleaseFailure {
  return new ReleaseFailure('ApplyFailed', `the cluster does not serve ${apiVersion} ${kind}.`);
}

/** Kubernetes has no code for this, and each kind words it in its own way. */
export function isImmutable(error: unknown): boolean {
  const words =
    /is immutable|updates to statefulset spec|cannot change roleRef|may not change|may not be changed|may not be updated|updates to \S+ are forbidden/;
  return hasCode(error, 422) && words.test(error.message);
}

/** Whether the object is no longer the version that a write named. */
export function isStale(error: unknown): boolean {
  return hasCode(error, 409) || (hasCode(error, 422) && /metadata\.uid: Invalid value/.test(error.message));
}
