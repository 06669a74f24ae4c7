// The long fault run. SEED, OPERATIONS, FAULTS and BROKEN come from the environment.
import { BROKEN, type Variant } from './broken.ts';
import { faultRun, total } from './run.ts';

const { SEED = '1', OPERATIONS = '10000', FAULTS = '100', BROKEN: variant } = process.env;
if (variant !== undefined && !Object.hasOwn(BROKEN, variant))
  throw new Error(`BROKEN must be one of ${Object.keys(BROKEN).join(', ')}`);

const { violations, ...counts } = await faultRun({
  seed: SEED,
  operations: Number(OPERATIONS),
  faults: Number(FAULTS),
  broken: variant === undefined ? undefined : [variant as Variant],
  patienceMs: variant === undefined ? 200_000 : 10_000,
  realTime: variant === undefined,
  onRound: ({ operations, faults }) => console.error(`${total(operations)} operations, ${total(faults)} faults`),
});
console.log(JSON.stringify({ seed: SEED, seconds: Math.round(process.uptime()), ...counts }, undefined, 2));
for (const [rule, found] of Map.groupBy(violations, (violation) => violation.rule)) {
  console.log(`${rule}: ${found.length}, first at etcd revision ${found[0]?.revision}: ${found[0]?.detail}`);
}
console.log(`${violations.length} violations`);
process.exitCode = violations.length === 0 ? 0 : 1;
