import type { TestLab, TestLabOptions } from '../lab/test-lab.ts';
import { lifecycle } from './lifecycle.suite.ts';

/** Everything that must hold with both major versions of Helm. */
export function releaseSuites(useLab: (options: TestLabOptions) => TestLab): void {
  const lab = useLab({});
  lifecycle(lab);
}
