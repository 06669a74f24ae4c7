import { CONFIG_MAPS, SECRETS } from '../api/built-in.ts';
import { ReleaseFailure } from '../api/failure.ts';
import type { HelmReleaseSpec, ObjectRef } from '../api/helm-release.ts';
import { asJsonYaml } from '../api/json.ts';
import type { KubeObject } from '../api/object.ts';
import { secretText } from '../kube/secret-data.ts';
import { distinctRefs } from '../manifest/refs.ts';
import { tableWith } from '../manifest/set-flag.ts';
import type { Table } from '../manifest/values.ts';
import { digest } from '../naming/digest.ts';
import { quote } from '../naming/quote.ts';
import { MIB, Outgrown } from '../sandbox/limits.ts';
import { Sandbox } from '../sandbox/sandbox.ts';
import { Deployer } from './deployer.ts';

export interface Values {
  /** In the order in which Helm merges them. */
  texts: string[];
  /** Where each text came from. */
  origins: string[];
  /** Those of `texts` that came from a Secret. */
  secrets: string[];
}

export interface ValuesSource extends KubeObject {
  data?: Record<string, string>;
  binaryData?: Record<string, string>;
}

function configMapText(configMap: ValuesSource, key: string): string | undefined {
  const { data = {}, binaryData } = configMap;
  return Object.hasOwn(data, key) ? data[key] : secretText({ ...configMap, data: binaryData }, key);
}

export function valuesRefs({ valuesFrom = [] }: HelmReleaseSpec, namespace: string): ObjectRef[] {
  return distinctRefs(valuesFrom.map(({ kind, name }) => ({ apiVersion: 'v1', kind, namespace, name })));
}

/** `unapplied` are sources that count in place of the cluster's, as for a file that is yet to be applied. */
export async function loadValues(
  spec: HelmReleaseSpec,
  { deployer, sandbox, unapplied = [] }: { deployer: Deployer; sandbox: Sandbox; unapplied?: ValuesSource[] },
): Promise<Values> {
  const { namespace } = deployer;
  const values: Values = { texts: [], origins: [], secrets: [] };
  let length = 0;
  function add(text: string, origin: string): void {
    length += text.length;
    if (length > sandbox.room.memoryMiB * (MIB / 64))
      throw sandbox.isSmall ? new Outgrown('memory') : tooLarge(sandbox);
    values.texts.push(text);
    values.origins.push(origin);
  }

  for (const [index, { kind, name, key = 'values.yaml', optional, targetPath }] of (spec.valuesFrom ?? []).entries()) {
    const source =
      unapplied.findLast(
        ({ kind: it, metadata }) => it === kind && metadata.namespace === namespace && metadata.name === name,
      ) ?? (await deployer.get<ValuesSource>(kind === 'Secret' ? SECRETS : CONFIG_MAPS, { namespace, name }));
    const found = source && (kind === 'Secret' ? secretText : configMapText)(source, key);
    const origin = `key ${quote(key)} of ${kind} ${namespace}/${name}`;
    if (found !== undefined) {
      const text = targetPath === undefined ? found : asJsonYaml(tableAt(targetPath, found, index));
      add(text, origin);
      if (kind === 'Secret') values.secrets.push(text);
    } else if (!optional) {
      const message = `spec.valuesFrom names ${origin}, which does not exist. Create it, or mark the entry optional.`;
      throw new ReleaseFailure('ValuesUnavailable', message);
    }
  }
  if (spec.valuesObject !== undefined) add(asJsonYaml(spec.valuesObject), 'spec.valuesObject');
  if (spec.values) add(spec.values, 'spec.values');
  return values;
}

function tableAt(targetPath: string, text: string, index: number): Table {
  try {
    return tableWith(targetPath, text);
  } catch {
    const message = `spec.valuesFrom[${index}].targetPath is not a path such as a.b[0].c. Write ".", "," or "=" in a key with a backslash before it.`;
    throw new ReleaseFailure('InvalidSpec', message);
  }
}

function tooLarge({ room }: Sandbox): ReleaseFailure {
  const message =
    `the values are larger than the limit of ${room.memoryMiB / 64} MiB, counting each entry of ` +
    "spec.valuesFrom. Make them smaller. A cluster admin can raise the limit with the reconciler's --run-memory.";
  return new ReleaseFailure('LimitExceeded', message, { limit: 'values' });
}

/**
 * Identifies what a revision was made from. It is stored with each one, and a different digest means an upgrade, so
 * a field that is added here must leave the digest of a spec without that field as it is.
 */
export function inputsDigest(spec: HelmReleaseSpec, values: string[]): string {
  const { repoUrl = '', chartName, version = '', crds = 'Create', targetNamespaces = [], patches = [] } = spec;
  return digest(
    JSON.stringify([repoUrl, chartName, version, crds, targetNamespaces.toSorted(), values, ...patches]),
    40,
  );
}
