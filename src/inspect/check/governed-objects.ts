import { namespaceName } from '../../api/fields.ts';
import { type KubeObject, splitApiVersion } from '../../api/object.ts';
import { textAt, valueAt } from '../../naming/field-values.ts';
import { type GovernedKind, namespacesOf } from '../../naming/governed-kind.ts';
import { quote } from '../../naming/quote.ts';
import { hasStandIn, isUnresolved } from '../build/placeholders.ts';
import type { Entry } from '../read/documents.ts';

/** Files do not say which kinds are cluster-scoped, and of the built-in ones only this group's is. */
const CLUSTER_SCOPED_GROUP = 'helm.crossplane.io';

/** Wider than an exact match, so that a mistyped kind is reported and not passed over as someone else's. */
export function resembles({ apiVersion, kind, metadata }: Entry['value'], governed: GovernedKind): boolean {
  const loosely = (text: string): string => text.normalize('NFKC').toLowerCase().replace(/\W/g, '');
  if (typeof kind !== 'string' || loosely(kind) !== loosely(governed.kind)) return false;
  if (typeof apiVersion !== 'string') return metadata !== undefined;
  return loosely(splitApiVersion(apiVersion).group) === loosely(governed.group);
}

/** What the API server would refuse before any webhook saw it, as far as it bears on the name. */
export function shapeProblem(value: Entry['value'], kind: GovernedKind): string | undefined {
  const { apiVersion } = value;
  if (typeof apiVersion !== 'string') return `this ${kind.kind} has no apiVersion`;
  if (splitApiVersion(apiVersion).group !== kind.group || value['kind'] !== kind.kind) {
    return `its kind or apiVersion is misspelt; expected kind ${kind.kind} of ${kind.group}`;
  }
  const mistyped = nameFieldsOf(kind).find((path) => typeof (valueAt(value, ...path) ?? '') !== 'string');
  if (mistyped !== undefined)
    return `${mistyped.join('.')} is not a string; if it looks like a number or like yes or no, quote it`;
  const namespace = valueAt(value, 'metadata', 'namespace');
  if (namespace && !namespaceName.safeParse(namespace).success)
    return 'metadata.namespace is not a valid namespace name';
  const named = valueAt(value, 'metadata', 'name') || typeof valueAt(value, 'metadata', 'generateName') === 'string';
  return named ? undefined : `this ${kind.kind} has no metadata.name`;
}

export function asStored(object: KubeObject, kind: GovernedKind, namespace: string, serial: number): KubeObject {
  const { metadata } = object;
  // Five characters, like the API server's suffix, and different for each object.
  const name = metadata.name || `${String(valueAt(metadata, 'generateName'))}${serial.toString(36).padStart(5, '0')}`;
  const home = kind.group === CLUSTER_SCOPED_GROUP ? undefined : metadata.namespace || namespace;
  return { ...object, metadata: { ...metadata, name, namespace: home } };
}

/** Says so if the object's names depend on a value that the files do not give. */
export function unresolvedIn(value: Entry['value'], kind: GovernedKind): string | undefined {
  const name = textAt(value, 'metadata', 'name') ?? '';
  const namespace = textAt(value, 'metadata', 'namespace');
  const releases = kind.releasesOf({
    ...value,
    metadata: { ...Object(value['metadata']), name, namespace },
  } as KubeObject);
  if (releases.length === 0 && !isUnresolved(namespace) && !isUnresolved(valueAt(value, 'metadata', 'name')))
    return undefined;
  const names = releases.flatMap((release) => [release.name, ...namespacesOf(release)]);
  // A stand-in cluster can be compared with itself, but a name that is made from it is not the real one.
  const found =
    [...nameFieldsOf(kind).map((path) => valueAt(value, ...path)), ...names].find(isUnresolved) ??
    releases.map(({ cluster }) => cluster).find(isUnresolved) ??
    names.find(hasStandIn);
  if (found === undefined) return undefined;
  return `${typeof found === 'string' ? quote(found) : 'a name in it'} depends on a value that is not in the files.`;
}

function nameFieldsOf({ inputs }: GovernedKind): string[][] {
  return [['metadata', 'name'], ['metadata', 'namespace'], ...inputs].filter((path) =>
    /name(space)?$/i.test(path.at(-1) ?? ''),
  );
}
