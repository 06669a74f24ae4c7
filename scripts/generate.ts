import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { stringify } from 'yaml';
import { CUSTOM_RESOURCE_DEFINITIONS } from '../src/api/crds.ts';
import { chartFiles } from './chart-templates.ts';
import { fieldsPage } from './reference/fields.ts';
import { flagsPage } from './reference/flags.ts';
import { reasonsPage } from './reference/reasons.ts';
import { auditPage, metricsPage } from './reference/telemetry.ts';
import { versionedFiles } from './version.ts';

const HEADER = '# Generated from src/api by `make generate`. Do not edit.\n';
const yaml = (value: unknown): string =>
  HEADER + stringify(value, { compat: 'yaml-1.1', aliasDuplicateObjects: false, lineWidth: 120 });

const crds = CUSTOM_RESOURCE_DEFINITIONS.map((crd): [string, string] => [
  `${crd.metadata.name.split('.')[0]}.yaml`,
  yaml(crd),
]);
const kustomization = {
  apiVersion: 'kustomize.config.k8s.io/v1beta1',
  kind: 'Kustomization',
  resources: crds.map(([file]) => file),
};
const generated = new Map([
  ...crds.map(([file, text]): [string, string] => [`manifests/crds/${file}`, text]),
  ['manifests/crds/kustomization.yaml', yaml(kustomization)],
  ...chartFiles(crds),
  ['docs/reference/fields.md', fieldsPage()],
  ['docs/reference/flags.md', flagsPage()],
  ['docs/reference/reasons.md', reasonsPage()],
  ['docs/reference/metrics.md', metricsPage()],
  ['docs/reference/audit.md', auditPage()],
]);
for (const [name, text] of versionedFiles(generated)) generated.set(name, text);

for (const [name, text] of generated) {
  const path = join(import.meta.dirname, '..', name);
  // A file that is current keeps its time, or make would install the packages again for package-lock.json.
  if (existsSync(path) && readFileSync(path, 'utf8') === text) continue;
  if (!process.argv.includes('--check')) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  } else {
    console.error(`${name} is stale: run make generate`);
    process.exitCode = 1;
  }
}
