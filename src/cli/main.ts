#!/usr/bin/env node
import { basename } from 'node:path';
import { Command } from 'commander';
import { messageOf } from '../kube/errors.ts';
import { repairCommand, resumeCommand, retryCommand, rollbackCommand, suspendCommand } from './actions.ts';
import { adoptCommand } from './adopt.ts';
import { checkCommand } from './check.ts';
import { convertCommand } from './convert.ts';
import { diffCommand } from './diff.ts';
import { grantCommand } from './grant.ts';
import { historyCommand } from './history.ts';
import { installCommand, upgradeCommand } from './install.ts';
import { listCommand } from './list.ts';
import { offboardCommand } from './offboard.ts';
import { displayed } from './output.ts';
import { reconcileCommand } from './reconcile.ts';
import { scanCommand } from './scan.ts';
import { uninstallCommand } from './uninstall.ts';
import { VERSION } from './version.ts';
import { webhookCommand } from './webhook.ts';
import { whoCommand } from './who.ts';
import { whyCommand } from './why.ts';

// The kernel drops a signal that a container's first process has no handler for. A pod that was deleted while its
// server was still loading would sit out its whole grace period, and keep the next one from starting.
if (process.pid === 1) {
  process.on('SIGTERM', () => {
    if (process.listenerCount('SIGTERM') === 1) process.exit(143);
  });
}

// kubectl runs a plugin by this name.
const asPlugin = basename(process.argv[1] ?? '').startsWith('kubectl-tenancy');

// Each command imports its code only when it runs, so the webhook never loads the reconciler.
const program = new Command(asPlugin ? 'kubectl tenancy' : 'helm-tenancy')
  .description('Gives every Helm release one owner.')
  .version(VERSION)
  // Or `install --version 1.2.3` would print our own.
  .enablePositionalOptions();

const GROUPS = {
  'Look at releases:': [listCommand, whoCommand, whyCommand, historyCommand, diffCommand],
  'Change a release:': [installCommand, upgradeCommand, adoptCommand, suspendCommand, resumeCommand],
  'Recover a release:': [retryCommand, rollbackCommand, repairCommand],
  'The cluster:': [checkCommand, scanCommand, grantCommand, offboardCommand, convertCommand, uninstallCommand],
  'Servers:': [webhookCommand, reconcileCommand],
};
for (const [heading, commands] of Object.entries(GROUPS)) {
  for (const command of commands) program.addCommand(command().helpGroup(heading));
}

try {
  await program.parseAsync();
} catch (error) {
  console.error(displayed(`helm-tenancy: ${messageOf(error)}`));
  process.exit(1);
}
