#!/usr/bin/env node
import { readFileSync } from 'node:fs';
import { Command } from 'commander';
import { messageOf } from '../kube/errors.ts';
import { reconcileCommand } from './reconcile.ts';
import { uninstallCommand } from './uninstall.ts';
import { webhookCommand } from './webhook.ts';

const { version } = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8')) as {
  version: string;
};

// Each command imports its code only when it runs, so the webhook never loads the reconciler.
const program = new Command('helm-tenancy')
  .description('Gives every Helm release one owner.')
  .version(version)
  .addCommand(webhookCommand())
  .addCommand(reconcileCommand())
  .addCommand(uninstallCommand());

try {
  await program.parseAsync();
} catch (error) {
  console.error(`helm-tenancy: ${messageOf(error)}`);
  process.exit(1);
}
