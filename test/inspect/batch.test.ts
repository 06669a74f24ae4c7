import { chmodSync, readFileSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Kustomize } from '../../src/inspect/build/kustomize.ts';
import { Recipes } from '../../src/inspect/build/recipes.ts';
import { Manifests } from '../../src/inspect/read/manifests.ts';
import { flux, ours } from '../lab/governed.ts';
import { checked, type Files, folderWith, inFolder, KUBECTL } from './files.ts';

const BASE = {
  'base/kustomization.yaml': { resources: ['r.yaml'] },
  'base/r.yaml': [
    flux.object('web', { releaseName: 'db' }),
    flux.object('db'),
    ours.object('db'),
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'shop' } },
  ],
};
const overlay = (name: string, settings = {}) => ({
  [`${name}/kustomization.yaml`]: { resources: ['../base'], ...settings },
});

/** A PATH with the real kubectl, behind a script that counts its builds. */
function countingKubectl() {
  const script = `#!/bin/sh\necho "$1" >> "$0.log"\nexec '${KUBECTL}' "$@"\n`;
  const path = folderWith({ kubectl: script });
  chmodSync(join(path, 'kubectl'), 0o755);
  return { path, runs: () => readFileSync(join(path, 'kubectl.log'), 'utf8').match(/^kustomize$/gm)?.length };
}

/** Builds the folders all at once, and then one after the other. */
async function builtBothWays(files: Files, names: string[]) {
  const [folder, kubectl] = [folderWith(files), countingKubectl()];
  const builder = () => {
    const manifests = new Manifests(() => false);
    const [recipes, kustomize] = [
      new Recipes(manifests),
      new Kustomize(
        manifests,
        () => true,
        () => {},
      ),
    ];
    onTestFinished(() => kustomize.close());
    return (name: string) => kustomize.build(recipes.of(realpathSync(name))!);
  };
  return inFolder(folder, kubectl.path, async () => {
    const together = await Promise.all(names.map(builder()));
    const runs = kubectl.runs();
    return { together, runs, alone: await Array.fromAsync(names, builder()) };
  });
}

test('one run gives each kustomization the objects, hashes and order that it gets alone', async () => {
  const generating = (value: string) => ({ configMapGenerator: [{ name: 'vars', literals: [`A=${value}`] }] });
  const files = { ...BASE, ...overlay('a', generating('1')), ...overlay('b', generating('2')) };
  const { together, alone, runs } = await builtBothWays(files, ['a', 'b']);
  expect(together.map(({ entries }) => entries.length)).toEqual([5, 5]);
  expect(together).toEqual(alone);
  expect(runs).toBe(1);
});

test('a kustomization with its own name references has them resolved, and lends them to no other', async () => {
  const configMapGenerator = [{ name: 'db' }];
  const fieldSpecs = [{ kind: 'HelmRelease', path: 'spec/releaseName' }];
  const files = {
    ...BASE,
    ...overlay('a', { configMapGenerator, configurations: ['names.yaml'] }),
    'a/names.yaml': { nameReference: [{ kind: 'ConfigMap', version: 'v1', fieldSpecs }] },
    ...overlay('b', { configMapGenerator }),
  };
  const { together, alone } = await builtBothWays(files, ['a', 'b']);
  expect(together.map((built) => JSON.stringify(built).includes('"releaseName":"db-'))).toEqual([true, false]);
  expect(together).toEqual(alone);
});

test('a kustomization that fails keeps its error to itself', async () => {
  const patches = [{ patch: JSON.stringify(flux.object('nobody')) }];
  const { skipped, entryPoints } = await checked({ ...BASE, ...overlay('a', { patches }), ...overlay('b') });
  expect(skipped).toMatchObject([{ file: 'a/kustomization.yaml', message: expect.stringMatching(/failed: .*nobody/) }]);
  expect(entryPoints).toEqual([{ name: 'b', objects: 3 }]);
});

test("a cluster's overlays share a run", async () => {
  const kubectl = countingKubectl();
  const teams = Array.from({ length: 12 }, (_, index) => [
    [`team-${index}/kustomization.yaml`, { resources: ['../r.yaml'], namespace: `team-${index}` }],
    [
      `clusters/prod/${index}.yaml`,
      {
        apiVersion: 'kustomize.toolkit.fluxcd.io/v1',
        kind: 'Kustomization',
        metadata: { name: `team-${index}` },
        spec: { path: `team-${index}`, sourceRef: { name: 'flux-system' } },
      },
    ],
  ]);
  const report = await checked({ 'r.yaml': ours.object('db'), ...Object.fromEntries(teams.flat()) }, {}, kubectl.path);
  expect(report).toMatchObject({ objects: 12, said: [] });
  expect(kubectl.runs()).toBe(1);
});
