import type { Named } from '../manifest/refs.ts';
import type { DataLoss, Plan } from './step.ts';

/** What one object or hook adds to a plan. */
export interface Parts extends Pick<Plan, 'steps' | 'last' | 'conflicts'> {
  /** What would lose data that nobody has let go. */
  atRisk: (Named & { data: DataLoss })[];
}

export function joined(parts: Partial<Parts>[]): Parts {
  return {
    steps: parts.flatMap((it) => it.steps ?? []),
    last: parts.flatMap((it) => it.last ?? []),
    conflicts: parts.flatMap((it) => it.conflicts ?? []),
    atRisk: parts.flatMap((it) => it.atRisk ?? []),
  };
}
