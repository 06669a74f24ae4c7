// The long fault run. SEED, OPERATIONS, FAULTS and BROKEN come from the environment.
import { wholeNumber } from '../lab/whole-number.ts';
import { BROKEN, type Variant } from './broken.ts';
import { faultRun, total } from './run.ts';

const { SEED = '1', BROKEN: variant } = process.env;
if (variant !== undefined && !Object.hasOwn(BROKEN, variant))
  throw new Error(`BROKEN must be one of ${Object.keys(BROKEN).join(', ')}`);

// The lab's processes are detached, so a signal that ended this one at once would leave them running.
const interrupted = new AbortController();
for (const signal of ['SIGINT', 'SIGTERM']) {
  process.on(signal, () => {
    console.error('Stopping after this round');
    interrupted.abort(new Error(`stopped by ${signal}`));
  });
}

const { violations, ...counts } = await faultRun({
  seed: SEED,
  operations: wholeNumber('OPERATIONS', 10_000),
  faults: wholeNumber('FAULTS', 100),
  broken: variant === undefined ? undefined : [variant as Variant],
  patienceMs: variant === undefined ? 200_000 : 10_000,
  realTime: variant === undefined,
  signal: interrupted.signal,
  onRound: ({ operations, faults }) => console.error(`${total(operations)} operations, ${total(faults)} faults`),
});
console.log(JSON.stringify({ seed: SEED, seconds: Math.round(process.uptime()), ...counts }, undefined, 2));
for (const [rule, found] of Map.groupBy(violations, (violation) => violation.rule)) {
  console.log(`${rule}: ${found.length}, first at etcd revision ${found[0]?.revision}: ${found[0]?.detail}`);
}
console.log(`${violations.length} violations`);
process.exitCode = violations.length === 0 ? 0 : 1;
