import { type FailureReason, ReleaseFailure } from '../api/failure.ts';
import { isDeniedByRbac } from '../kube/errors.ts';

/** The engine refused or failed. */
export class EngineError extends Error {
  override readonly name = 'EngineError';
  /** Whether the message is Helm's or Tiller's own, and so may quote values. */
  readonly verbatim: boolean;

  constructor(message: string, { verbatim = false } = {}) {
    super(message);
    this.verbatim = verbatim;
  }
}

/** For `.catch`: the engine's refusal becomes a value. */
export function asRefusal(error: unknown): EngineError {
  if (error instanceof EngineError) return error;
  throw error;
}

/** Helm's and Tiller's own words are kept apart from ours, since only ours may go into Events and logs. */
export function failureOf({ message, verbatim }: EngineError, reason: FailureReason): ReleaseFailure {
  // They pass on only the text of the API server's answer.
  const isDenied = reason === 'RenderFailed' && isDeniedByRbac(message);
  return new ReleaseFailure(isDenied ? 'Forbidden' : reason, verbatim ? '' : message, {
    said: verbatim ? message : undefined,
  });
}

/** A fault that will pass, and says nothing about the release. */
export class EngineUnavailable extends Error {
  override readonly name = 'EngineUnavailable';
}

/** A parser's error for a values file quotes the file, so only the place is kept. */
export function invalidValues({ origins }: { origins?: string[] }, index: number, line?: number): ReleaseFailure {
  const problem = line === undefined ? 'is not a YAML map' : `is not valid YAML at line ${line}`;
  return new ReleaseFailure('ValuesInvalid', `${origins?.[index] ?? 'a values file'} ${problem}.`);
}
