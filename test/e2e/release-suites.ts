import { HANDS_FREE } from '../lab/lab.ts';
import type { TestLab, TestLabOptions } from '../lab/test-lab.ts';
import { adoption } from './adoption.suite.ts';
import { confinement } from './confinement.suite.ts';
import { CONTENTS_POLICY, contents } from './contents.suite.ts';
import { dayTwo } from './day-two.suite.ts';
import { lifecycle } from './lifecycle.suite.ts';
import { ownObjects } from './own-objects.suite.ts';
import { realCharts } from './real-charts.suite.ts';
import { recovery } from './recovery.suite.ts';
import { targets } from './targets.suite.ts';
import { waiting } from './waiting.suite.ts';

/** Everything that must hold with both major versions of Helm. */
export function releaseSuites(useLab: (options: TestLabOptions) => TestLab): void {
  const lab = useLab({ policy: { ...CONTENTS_POLICY, ...HANDS_FREE, maxAttempts: 2, cleanupDeadline: '6s' } });
  for (const suite of [lifecycle, confinement, targets, contents, recovery, adoption, ownObjects]) suite(lab);
  for (const suite of [waiting, realCharts, dayTwo]) suite(lab, 'helm');
}
