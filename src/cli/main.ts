#!/usr/bin/env node
import { Command } from 'commander';
import { messageOf } from '../kube/errors.ts';
import { checkCommand } from './check.ts';
import { reconcileCommand } from './reconcile.ts';
import { scanCommand } from './scan.ts';
import { uninstallCommand } from './uninstall.ts';
import { VERSION } from './version.ts';
import { webhookCommand } from './webhook.ts';

// Each command imports its code only when it runs, so the webhook never loads the reconciler.
const program = new Command('helm-tenancy')
  .description('Gives every Helm release one owner.')
  .version(VERSION)
  .addCommand(checkCommand())
  .addCommand(scanCommand())
  .addCommand(webhookCommand())
  .addCommand(reconcileCommand())
  .addCommand(uninstallCommand());

try {
  await program.parseAsync();
} catch (error) {
  console.error(`helm-tenancy: ${messageOf(error)}`);
  process.exit(1);
}
