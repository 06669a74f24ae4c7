import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { stringify } from 'yaml';
import { CUSTOM_RESOURCE_DEFINITIONS } from '../src/api/crds.ts';

const HEADER = '# Generated from src/api by `make generate`. Do not edit.\n';
const yaml = (value: unknown): string =>
  HEADER + stringify(value, { compat: 'yaml-1.1', aliasDuplicateObjects: false, lineWidth: 120 });

const crds = CUSTOM_RESOURCE_DEFINITIONS.map((crd) => ({ file: `${crd.metadata.name.split('.')[0]}.yaml`, crd }));
const generated = new Map([
  ...crds.map(({ file, crd }): [string, string] => [`manifests/crds/${file}`, yaml(crd)]),
  [
    'manifests/crds/kustomization.yaml',
    yaml({
      apiVersion: 'kustomize.config.k8s.io/v1beta1',
      kind: 'Kustomization',
      resources: crds.map(({ file }) => file),
    }),
  ],
]);

for (const [name, text] of generated) {
  const path = join(import.meta.dirname, '..', name);
  if (!process.argv.includes('--check')) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  } else if (readFileSync(path, 'utf8') !== text) {
    console.error(`${name} is stale: run make generate`);
    process.exitCode = 1;
  }
}
