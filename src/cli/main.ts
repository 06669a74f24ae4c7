#!/usr/bin/env node
import { basename } from 'node:path';
import { messageOf } from '../kube/errors.ts';
import { displayed } from './output.ts';
import { createProgram } from './program.ts';

// The kernel drops a signal that a container's first process has no handler for. A pod that was deleted while its
// server was still loading would sit out its whole grace period, and keep the next one from starting.
if (process.pid === 1) {
  process.on('SIGTERM', () => {
    if (process.listenerCount('SIGTERM') === 1) process.exit(143);
  });
}

// kubectl runs a plugin by this name.
const asPlugin = basename(process.argv[1] ?? '').startsWith('kubectl-tenancy');

// kubectl and Helm take -n=NAME, where commander would make the sign a part of the name.
const argv = process.argv.map((it) => it.replace(/^(-[a-z])=(?=.)/, '$1'));

try {
  await createProgram(asPlugin ? 'kubectl tenancy' : 'helm-tenancy').parseAsync(argv);
} catch (error) {
  console.error(displayed(`helm-tenancy: ${messageOf(error)}`));
  process.exit(1);
}
