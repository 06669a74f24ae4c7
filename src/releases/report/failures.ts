import { type FailureReason, ReleaseFailure } from '../../api/failure.ts';
import { EngineError, EngineUnavailable, failureOf } from '../../engines/engine-error.ts';
import { hasCode, isDeniedByRbac, KubeError, messageOf } from '../../kube/errors.ts';
import { startOf } from '../../naming/quote.ts';

/** For `.catch`: a failure, or a refusal by the engine or the API server, becomes a value. A fault stays an error. */
export function asFailure(reason: FailureReason): (error: unknown) => ReleaseFailure {
  return (error) => {
    if (error instanceof ReleaseFailure) return error;
    if (error instanceof EngineError) return failureOf(error, reason);
    // A write that can quote values goes through `refusedWrite`, so these name only the call.
    if (hasCode(error, 400, 403, 413, 422))
      return new ReleaseFailure(isDeniedByRbac(error.message) ? 'Forbidden' : reason, error.message);
    throw error;
  };
}

/** The message of an error that nobody foresaw may quote anything, so only its kind and place are told. */
export function describeFault(error: unknown): string {
  const isForeseen =
    error instanceof KubeError || error instanceof EngineUnavailable || (error as Error).name === 'Error';
  if (isForeseen) return startOf(messageOf(error), 1000);
  const { name, stack = '' } = error as Error;
  return `${name} in ${/([\w-]+\.[jt]s:\d+):\d+\)?$/m.exec(stack)?.[1] ?? 'a pass'}`;
}
