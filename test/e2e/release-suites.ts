import { HANDS_FREE } from '../lab/lab.ts';
import { useLab } from '../lab/test-lab.ts';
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

/** Helm only renders, so Helm 3 gets just the suites that depend on how a chart is rendered. */
export function releaseSuites(helm: 3 | 4): void {
  const lab = useLab({ helm, policy: { ...CONTENTS_POLICY, ...HANDS_FREE, maxAttempts: 2, cleanupDeadline: '6s' } });
  for (const suite of [lifecycle, contents]) suite(lab);
  if (helm === 3) return;
  for (const suite of [confinement, targets, recovery, adoption, ownObjects]) suite(lab);
  for (const suite of [waiting, realCharts, dayTwo]) suite(lab, 'helm');
}
