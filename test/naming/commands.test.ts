import { execa } from 'execa';
import { expect, test } from 'vitest';
import { annotateCommand } from '../../src/naming/commands.ts';

test("a tenant's text stays one word of a command, which has one kubectl for each namespace", async () => {
  const name = 'it\'s $(echo x); `y` "z"';
  const targets = [
    { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole', name },
    { apiVersion: 'v1', kind: 'Secret', namespace: 'a', name: 'b' },
  ];
  const { stdout } = await execa('bash', [
    '-c',
    `kubectl() { printf '%s\\n' "$@"; }; ${annotateCommand(targets, 'k=v w')}`,
  ]);
  expect(stdout.split('\n')).toEqual([
    ...['annotate', `clusterrole.rbac.authorization.k8s.io/${name}`, '--overwrite', 'k=v w'],
    ...['annotate', '-n', 'a', 'secret/b', '--overwrite', 'k=v w'],
  ]);
});
