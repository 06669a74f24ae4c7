import { CONFIG_MAPS, SECRETS } from '../api/built-in.ts';
import { ReleaseFailure } from '../api/failure.ts';
import type { HelmReleaseSpec } from '../api/helm-release.ts';
import type { KubeObject } from '../api/object.ts';
import { type Secret, secretText } from '../kube/secret-data.ts';
import type { Pass } from './pass.ts';

export interface Values {
  /** In the order in which Helm merges them. */
  texts: string[];
  /** Where each text came from. */
  origins: string[];
  /** Changes when a source does, and tells nothing of its content. */
  versions: string[];
  /** A required source that is missing. */
  missing?: ReleaseFailure;
}

interface ConfigMap extends KubeObject {
  data?: Record<string, string>;
  binaryData?: Record<string, string>;
}

function configMapText(configMap: ConfigMap, key: string): string | undefined {
  const { data = {}, binaryData } = configMap;
  return Object.hasOwn(data, key) ? data[key] : secretText({ ...configMap, data: binaryData }, key);
}

/** Reads the release's values as the deployer, and asks to be woken when a source changes. */
export async function loadValues(pass: Pass, spec: HelmReleaseSpec): Promise<Values> {
  const { namespace, deployer, signal } = pass;
  const sources = (spec.valuesFrom ?? []).map((source) => ({
    ...source,
    resource: source.kind === 'Secret' ? SECRETS : CONFIG_MAPS,
  }));
  pass.subscriptions.set(
    { uid: pass.object.metadata.uid, namespace, releaseName: pass.release.name, topic: 'values' },
    sources.map(({ resource, name }) => ({ resource, namespace, name })),
  );

  const values: Values = { texts: [], origins: [], versions: [] };
  for (const { resource, kind, name, key = 'values.yaml', optional } of sources) {
    const source = await deployer.get<Secret & ConfigMap>(resource, { namespace, name }, signal);
    const text = source && (kind === 'Secret' ? secretText : configMapText)(source, key);
    const origin = `key ${JSON.stringify(key)} of ${kind} ${namespace}/${name}`;
    values.versions.push(source?.metadata.resourceVersion ?? '');
    if (text !== undefined) {
      values.texts.push(text);
      values.origins.push(origin);
    } else if (!optional) {
      const message = `spec.valuesFrom names ${origin}, which does not exist. Create it, or mark the entry optional.`;
      values.missing ??= new ReleaseFailure('ValuesUnavailable', message);
    }
  }
  if (spec.values) {
    values.texts.push(spec.values);
    values.origins.push('spec.values');
  }
  return values;
}
