import { cpus, totalmem } from 'node:os';
import { TestLab, type TestLabOptions } from '../lab/test-lab.ts';
import { benchAdmission } from './admission.ts';
import { benchCheck } from './check.ts';
import { benchIdle, RECONCILER_REQUESTS } from './idle.ts';
import { benchIsolation } from './isolation.ts';
import { benchList } from './list.ts';
import { benchObjects } from './objects.ts';
import { benchFirstSync, benchInstalls } from './reconciler.ts';
import { benchRestart } from './restart.ts';
import { profileReviews } from './review-profile.ts';
import { benchScaleOut } from './scale-out.ts';
import { benchUpgrade } from './upgrade.ts';
import { benchWait } from './wait.ts';

async function inLab(run: (lab: TestLab) => Promise<void>, options: TestLabOptions = {}): Promise<void> {
  const lab = new TestLab(options);
  const interrupt = () => void lab.stop().finally(() => process.exit(130));
  process.once('SIGINT', interrupt).once('SIGTERM', interrupt);
  try {
    await lab.start();
    await run(lab);
  } finally {
    process.off('SIGINT', interrupt).off('SIGTERM', interrupt);
    await lab.stop();
  }
}

const BENCHMARKS: Record<string, () => Promise<void>> = {
  admission: () => inLab(({ cluster, product }) => benchAdmission(cluster, product)),
  'review-profile': () => inLab(profileReviews),
  installs: () => inLab(benchInstalls),
  upgrade: () => inLab((lab) => benchUpgrade(lab, 50, 15)),
  'upgrade-large': () => inLab((lab) => benchUpgrade(lab, 500, 3)),
  wait: () => inLab(benchWait, { auditRules: RECONCILER_REQUESTS }),
  isolation: () => inLab(benchIsolation),
  objects: () => inLab(benchObjects),
  idle: () => inLab(benchIdle, { auditRules: RECONCILER_REQUESTS, apiServerFlags: ['--audit-log-maxsize=10000'] }),
  restart: () => inLab((lab) => benchRestart(lab, 100, 10, true)),
  'restart-crowded': () => inLab((lab) => benchRestart(lab, 1, 1000, true)),
  'restart-large': () => inLab((lab) => benchRestart(lab, 200, 50, false)),
  'scale-out': () => inLab(benchScaleOut, { reconcilers: 2 }),
  'first-sync': () => inLab(benchFirstSync),
  list: () => inLab(benchList, { bare: true }),
  check: benchCheck,
};

console.log(
  `${cpus().length} cores of ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}`,
);
for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(BENCHMARKS)) {
  const run = Object.hasOwn(BENCHMARKS, name) ? BENCHMARKS[name] : undefined;
  if (run === undefined) throw new Error(`no benchmark named ${name}; there are ${Object.keys(BENCHMARKS).join(', ')}`);
  await run();
}
