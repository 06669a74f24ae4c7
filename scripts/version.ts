import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { VERSION } from '../src/cli/version.ts';

const IMAGE_TAG = /(?<=name: helm-tenancy\n +newTag: ).*/g;

/** Every other place that states the version of package.json. */
const PLACES: Record<string, RegExp> = {
  'package-lock.json': /(?<="name": "helm-tenancy",\n +"version": ")[^"]*/g,
  'manifests/charts/helm-tenancy/Chart.yaml': /(?<=^(?:version|appVersion): ).*/gm,
  // This chart's own version is past 1.0 already, and must never go down.
  'manifests/charts/helm-tenancy-crds/Chart.yaml': /(?<=^appVersion: ).*/gm,
  'manifests/charts/helm-tenancy/charts/helm-tenancy-crds/Chart.yaml': /(?<=^appVersion: ).*/gm,
  'manifests/default/kustomization.yaml': IMAGE_TAG,
  'manifests/ha/kustomization.yaml': IMAGE_TAG,
  'docs/install.md': /(?<=registry\.example\.com\/helm-tenancy:)\S+/g,
};

/** Each of those files, by path, with the version put in. `generated` holds the files that are being rewritten anyway. */
export function versionedFiles(generated: ReadonlyMap<string, string>): [string, string][] {
  return Object.entries(PLACES).map(([path, pattern]) => {
    const text = generated.get(path) ?? readFileSync(join(import.meta.dirname, '..', path), 'utf8');
    if (text.search(pattern) === -1) throw new Error(`${path} no longer matches ${pattern}`);
    return [path, text.replace(pattern, VERSION)];
  });
}
