import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterAll, expect, test } from 'vitest';
import { parse } from 'yaml';
import { VERSION } from '../../src/cli/version.ts';
import { ROOT } from '../lab/tools.ts';

const scratch = mkdtempSync(join(tmpdir(), 'helm-tenancy-package-'));
afterAll(() => rmSync(scratch, { recursive: true }));

async function tarball(): Promise<string> {
  // Without scripts, because a rebuild would rewrite dist/ under the other tests' feet.
  await execa('npm', ['pack', '--ignore-scripts', `--pack-destination=${scratch}`], { cwd: ROOT });
  return join(scratch, readdirSync(scratch).find((name) => name.endsWith('.tgz'))!);
}

test.each([
  ["npm pack's tarball", tarball],
  ['a git URL', async () => `git+file://${ROOT}`],
])('the package installs from %s, and runs outside the checkout', async (name, source) => {
  const cwd = join(scratch, name.replace(/\W/g, '-'));
  mkdirSync(cwd);
  writeFileSync(join(cwd, 'package.json'), '{}');
  await execa('npm', ['install', '--prefer-offline', await source()], { cwd });
  const run = (...args: string[]) =>
    execa(join(cwd, 'node_modules/.bin/helm-tenancy'), args, {
      cwd,
      reject: false,
      env: { KUBECONFIG: '', HOME: cwd },
    });

  expect(
    await run('check', join(ROOT, 'examples/team-a-mydb.yaml'), join(ROOT, 'examples/team-b-same-name.yaml')),
  ).toMatchObject({ exitCode: 1, stdout: expect.stringContaining('[NameHeld]') });
  // It loads all of the webhook's code before it looks for a cluster.
  expect((await run('webhook', '--kubeconfig=absent')).stderr).toContain("no such file or directory, open 'absent'");
  expect(readdirSync(join(cwd, 'node_modules/helm-tenancy/manifests'))).toContain('default');
});

test('the pre-commit hook runs from a fresh clone', async () => {
  const clone = join(scratch, 'hook');
  await execa('git', ['clone', '--depth=1', `file://${ROOT}`, clone]);
  const [{ language, entry }] = parse(readFileSync(join(clone, '.pre-commit-hooks.yaml'), 'utf8'));
  expect(language).toBe('script');
  const { exitCode, stdout } = await execa(join(clone, entry), { cwd: join(ROOT, 'examples'), reject: false });
  expect([exitCode, stdout]).toEqual([1, expect.stringContaining('[NameHeld]')]);
});

test('a release has the package, both charts and an install file for each route, all of one version', async () => {
  const out = join(scratch, 'release');
  const { stdout } = await execa(join(ROOT, 'scripts/dist.sh'), [out, 'registry.example.com/ht']);
  const routes = ['default', 'guard', 'guard-no-crd', 'ha', 'tiller'].map((it) => `helm-tenancy-${VERSION}-${it}.yaml`);
  expect(stdout.split('\n')).toEqual(
    expect.arrayContaining([
      `helm-tenancy-${VERSION}.tgz`,
      `charts/helm-tenancy-${VERSION}.tgz`,
      expect.stringMatching(/^charts\/helm-tenancy-crds-/),
      ...routes,
    ]),
  );
  for (const route of routes) {
    const images = readFileSync(join(out, route), 'utf8').match(/(?<= image: )(?!.*tiller).*/g);
    expect(new Set(images), route).toEqual(new Set([`registry.example.com/ht:${VERSION}`]));
  }
});
