import { CONFIG_MAPS, SECRETS } from '../api/built-in.ts';
import { ReleaseFailure } from '../api/failure.ts';
import type { HelmReleaseSpec, ObjectRef } from '../api/helm-release.ts';
import { asJsonYaml } from '../api/json.ts';
import type { KubeObject } from '../api/object.ts';
import { secretText } from '../kube/secret-data.ts';
import { distinctRefs, refId, refOf } from '../manifest/refs.ts';
import { tableWith } from '../manifest/set-flag.ts';
import { overlay, parseValues, type Table } from '../manifest/values.ts';
import { digest } from '../naming/digest.ts';
import { quote } from '../naming/quote.ts';
import { MIB, Outgrown } from '../sandbox/limits.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import type { Deployer } from './deployer.ts';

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

/** An entry of spec.valuesFrom that has a targetPath, with what its key holds. */
interface SingleValue {
  index: number;
  targetPath: string;
  found: string;
  origin: string;
  isSecret: boolean;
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
  function add(text: string, origin: string, isSecret = false): void {
    length += text.length;
    if (length > sandbox.budget.memoryMiB * (MIB / 64))
      throw sandbox.isSmall ? new Outgrown('memory') : tooLarge(sandbox);
    values.texts.push(text);
    values.origins.push(origin);
    if (isSecret) values.secrets.push(text);
  }

  // A spec may list one large source many times, and the API server is shared.
  const sources = new Map<string, ValuesSource | undefined>();
  for (const ref of valuesRefs(spec, namespace)) {
    const given = unapplied.findLast((it) => refId(refOf(it)) === refId(ref));
    sources.set(
      `${ref.kind}/${ref.name}`,
      given ?? (await deployer.get(ref.kind === 'Secret' ? SECRETS : CONFIG_MAPS, ref)),
    );
  }
  const single: SingleValue[] = [];
  for (const [index, { kind, name, key = 'values.yaml', optional, targetPath }] of (spec.valuesFrom ?? []).entries()) {
    const source = sources.get(`${kind}/${name}`);
    const found = source && (kind === 'Secret' ? secretText : configMapText)(source, key);
    const origin = `key ${quote(key)} of ${kind} ${namespace}/${name}`;
    if (found !== undefined) {
      if (targetPath === undefined) add(found, origin, kind === 'Secret');
      else single.push({ targetPath, found, index, origin, isSecret: kind === 'Secret' });
    } else if (!optional) {
      const message = `spec.valuesFrom names ${origin}, which does not exist. Create it, or mark the entry optional.`;
      throw new ReleaseFailure('ValuesUnavailable', message);
    }
  }
  if (spec.valuesObject !== undefined) add(asJsonYaml(spec.valuesObject), 'spec.valuesObject');
  if (spec.values) add(spec.values, 'spec.values');
  // As in Flux, these win over all the rest. One that goes into a list repeats that list, a Secret's part too.
  for (const it of single)
    add(
      asJsonYaml(tableOf(it, values)),
      it.origin,
      it.isSecret || (it.targetPath.includes('[') && values.secrets.length > 0),
    );
  return values;
}

function tableOf({ targetPath, found, index }: SingleValue, { texts, origins }: Values): Table {
  const parsed = (text: string, at: number): Table => {
    const table = parseValues(text);
    if (table !== undefined) return table;
    const message = `spec.valuesFrom[${index}].targetPath leads into a list, which needs ${origins[at]} to be a map in standard YAML.`;
    throw new ReleaseFailure('ValuesInvalid', message);
  };
  try {
    return tableWith(targetPath, found, () => texts.map(parsed).reduce(overlay, {}));
  } catch (error) {
    if (error instanceof ReleaseFailure) throw error;
    const message = `spec.valuesFrom[${index}].targetPath is not a path such as a.b[0].c. Write ".", "," or "=" in a key with a backslash before it.`;
    throw new ReleaseFailure('InvalidSpec', message);
  }
}

function tooLarge({ budget }: Sandbox): ReleaseFailure {
  const message =
    `the values are larger than the limit of ${budget.memoryMiB / 64} MiB, counting each entry of ` +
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

/** Identifies the part of a revision's inputs that is written in the spec. */
export function specDigestOf(spec: HelmReleaseSpec): string {
  return inputsDigest(spec, [JSON.stringify([spec.values, spec.valuesObject, spec.valuesFrom])]);
}
