import { Command } from 'commander';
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
import { reconcileCommand } from './reconcile.ts';
import { scanCommand } from './scan.ts';
import { uninstallCommand } from './uninstall.ts';
import { VERSION } from './version.ts';
import { webhookCommand } from './webhook.ts';
import { whoCommand } from './who.ts';
import { whyCommand } from './why.ts';

const GROUPS = {
  'Look at releases:': [listCommand, whoCommand, whyCommand, historyCommand, diffCommand],
  'Change a release:': [installCommand, upgradeCommand, adoptCommand, suspendCommand, resumeCommand],
  'Recover a release:': [retryCommand, rollbackCommand, repairCommand],
  'The cluster:': [checkCommand, scanCommand, grantCommand, offboardCommand, convertCommand, uninstallCommand],
  'Servers:': [webhookCommand, reconcileCommand],
};

/** Each command imports its code only when it runs, so the webhook never loads the reconciler. */
export function createProgram(name: string): Command {
  const program = new Command(name)
    .description('Gives every Helm release one owner.')
    .version(VERSION)
    // Or `install --version 1.2.3` would print our own.
    .enablePositionalOptions();
  for (const [heading, commands] of Object.entries(GROUPS)) {
    for (const command of commands) program.addCommand(command().helpGroup(heading));
  }
  return program;
}
