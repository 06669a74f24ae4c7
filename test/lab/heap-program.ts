import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { PROGRAM } from './tools.ts';

// helm-tenancy, which on SIGUSR2 collects its garbage and logs what is left.
setFlagsFromString('--expose-gc');
const collect: () => void = runInNewContext('gc');
process.on('SIGUSR2', () => {
  collect();
  console.log(JSON.stringify({ heapMiB: process.memoryUsage().heapUsed / 2 ** 20 }));
});
await import(PROGRAM);
