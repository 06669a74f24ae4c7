import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { PROGRAM } from './tools.ts';

// helm-tenancy, which on SIGUSR2 collects its garbage and logs what is left.
setFlagsFromString('--expose-gc');
// Or the heap would shrink by the code that has not run for a while.
setFlagsFromString('--no-flush-bytecode');
const collect: (options: object) => void = runInNewContext('gc');
process.on('SIGUSR2', () => {
  // An ordinary collection spares V8's caches, which hold megabytes from the start and drop them at any time.
  collect({ type: 'major', execution: 'sync', flavor: 'last-resort' });
  console.log(JSON.stringify({ heapMiB: process.memoryUsage().heapUsed / 2 ** 20 }));
});
await import(PROGRAM);
