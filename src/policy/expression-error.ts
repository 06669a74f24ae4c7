/** A malformed type or path. `offset` counts from 0; the message counts from 1. */
export class ExpressionError extends Error {
  override readonly name = 'ExpressionError';

  constructor(text: string, offset: number, problem: string) {
    super(`${JSON.stringify(text)} at character ${offset + 1}: ${problem}`);
  }
}

export class PolicyError extends Error {
  override readonly name = 'PolicyError';
}

/** Runs `parse`, and puts the policy field in front of its complaint. */
export function inField<T>(field: string, parse: () => T): T {
  try {
    return parse();
  } catch (error) {
    if (!(error instanceof ExpressionError || error instanceof PolicyError)) throw error;
    throw new PolicyError(`${field}: ${error.message}`, { cause: error });
  }
}
