import type { Named } from '../manifest/refs.ts';
import type { DataLoss, Plan } from './step.ts';

/** An object whose data a step would lose, although nobody has let it go. */
export interface AtRisk extends Named {
  data: DataLoss;
  /** False where the annotation `keep` would not save the data, as in a scale-down. */
  isKeepable?: boolean;
  /** Why no consent helps, as a sentence. */
  mustStay?: string;
}

/** What one object or hook adds to a plan. */
export interface Parts extends Pick<Plan, 'steps' | 'last' | 'conflicts'> {
  atRisk: AtRisk[];
}

export function joined(parts: Partial<Parts>[]): Parts {
  return {
    steps: parts.flatMap((it) => it.steps ?? []),
    last: parts.flatMap((it) => it.last ?? []),
    conflicts: parts.flatMap((it) => it.conflicts ?? []),
    atRisk: parts.flatMap((it) => it.atRisk ?? []),
  };
}
