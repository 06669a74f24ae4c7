import { isRecord } from '../api/object.ts';

/** The API server's answer when it refuses. */
export interface Status {
  reason?: string;
  message?: string;
  details?: { name?: string; group?: string; kind?: string };
}

/** Every failed call to the API server. `code` is 0 when no answer arrived. */
export class KubeError extends Error {
  override readonly name = 'KubeError';
  readonly code: number;
  readonly status: Status | undefined;

  constructor(message: string, code: number, options: { status?: Status; cause?: unknown } = {}) {
    super(message, { cause: options.cause });
    this.code = code;
    this.status = options.status;
  }

  static fromAnswer(call: string, code: number, body: unknown): KubeError {
    const status = isRecord(body) && body['kind'] === 'Status' ? (body as Status) : undefined;
    return new KubeError(status?.message ?? `${call} answered HTTP ${code}`, code, { status });
  }
}

export function hasCode(error: unknown, ...codes: number[]): error is KubeError {
  return error instanceof KubeError && codes.includes(error.code);
}

/** True only when the server says that this very object is missing. An unserved API version answers 404 too. */
export function isNotFound(error: unknown, name: string): boolean {
  return hasCode(error, 404) && error.status?.reason === 'NotFound' && error.status.details?.name === name;
}

/** RBAC's refusals have the code of a quota's or a webhook's, and Helm passes on only their text. */
export function isDeniedByRbac(message: string): boolean {
  return message.includes(' is forbidden: User "');
}

/** For `.catch`: turns the given answers into undefined. */
export function ignoring(...codes: number[]): (error: unknown) => undefined {
  return (error) => {
    if (hasCode(error, ...codes)) return undefined;
    throw error;
  };
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
