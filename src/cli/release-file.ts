import { z } from 'zod';
import { CONFIG_MAPS, SECRETS } from '../api/built-in.ts';
import { HELM_RELEASES, type HelmRelease } from '../api/helm-release.ts';
import { apiVersionOf, type KubeObject, type Resource } from '../api/object.ts';
import type { ValuesSource } from '../deployer/values.ts';
import { readEntries } from '../inspect/read/documents.ts';
import { encodeSecretData } from '../kube/secret-data.ts';
import type { Cluster, KubectlOptions } from './cluster.ts';
import { readInput } from './session.ts';

export interface ReleaseFile {
  releases: HelmRelease[];
  valuesSources: ValuesSource[];
}

const texts = z.record(z.string(), z.string()).nullish();
const contents = z.object({ data: texts, binaryData: texts, stringData: texts });

/** The HelmReleases in a file and what they may take values from, placed as `kubectl apply` would place them. */
export async function readReleaseFile(file: string, options: KubectlOptions, cluster: Cluster): Promise<ReleaseFile> {
  const problems: Parameters<typeof readEntries>[2] = [];
  const entries = readEntries(file, await readInput(file), problems);
  if (problems[0] !== undefined) throw new Error(`${file}, line ${problems[0].line}: ${problems[0].message}`);

  const all = (resource: Resource) =>
    entries
      .filter(({ value }) => value['apiVersion'] === apiVersionOf(resource) && value['kind'] === resource.kind)
      .map(({ value, place }) => {
        const { metadata } = value as KubeObject;
        const subject = `${file}, line ${place.line}: the ${resource.kind}`;
        if (typeof metadata?.name !== 'string') throw new Error(`${subject} has no metadata.name`);
        const namespace = metadata.namespace || cluster.namespace;
        if (options.namespace && namespace !== options.namespace)
          throw new Error(`${subject} is in namespace ${namespace}, and -n says ${options.namespace}`);
        return { subject, object: { ...(value as KubeObject), metadata: { ...metadata, namespace } } };
      });

  // Only the reconciler's own status can be trusted.
  const releases = all(HELM_RELEASES).map(({ object }) => ({ ...(object as HelmRelease), status: undefined }));
  if (releases.length === 0) throw new Error(`${file} holds no HelmRelease of ${apiVersionOf(HELM_RELEASES)}`);
  const valuesSources = [CONFIG_MAPS, SECRETS].flatMap(all).map(({ subject, object }) => {
    const { data: parsed } = contents.safeParse(object);
    if (parsed === undefined) throw new Error(`${subject} has data that is not text`);
    const data = { ...parsed.data, ...encodeSecretData(parsed.stringData ?? {}) };
    return { ...object, data, binaryData: { ...parsed.binaryData } };
  });
  return { releases, valuesSources };
}
