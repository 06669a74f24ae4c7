import { ReleaseFailure } from '../api/failure.ts';
import type { ObjectRef } from '../api/helm-release.ts';
import { describeRef } from '../manifest/refs.ts';
import { type PassContext, type Waiting, waitingSince } from './context.ts';

/**
 * Resolves to undefined once no object of this name is being deleted. A volume claim outlives its delete for as long
 * as a pod uses it, and one that was applied meanwhile would go all the same.
 */
export async function awaitGone(ref: ObjectRef, context: PassContext): Promise<Waiting | undefined> {
  const deletedAt = async () => (await context.deployer.read(ref))?.metadata.deletionTimestamp;
  if ((await deletedAt()) === undefined) return undefined;
  await context.watch('progress', [ref]);
  const since = await deletedAt();
  if (since === undefined) return undefined;
  const waiting = waitingSince(Date.parse(since), `Waiting for ${describeRef(ref)} to finish being deleted.`, context);
  if (waiting !== undefined) return waiting;
  throw new ReleaseFailure(
    'ObjectConflict',
    `${describeRef(ref)} is still being deleted. See what its finalizers wait for.`,
  );
}
