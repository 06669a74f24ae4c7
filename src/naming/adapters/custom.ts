import { isRecord, type KubeObject } from '../../api/object.ts';
import { type Adapter, nameAt, objectNameDefault, type Release } from '../adapter.ts';
import { textAt, valueAt } from '../field-values.ts';
import { LOCAL_CLUSTER } from '../key.ts';

type Path = string[];

export interface CustomKind extends Pick<Adapter, 'group' | 'version' | 'kind'> {
  paths: { releaseName: Path } & Partial<
    Record<'targetNamespace' | 'storageNamespace' | 'cluster' | 'keepsRelease', Path>
  >;
  defaultToObjectName: boolean;
}

/** A kind that the policy describes. */
export function customAdapter(custom: CustomKind): Adapter {
  const { group, version, kind, paths } = custom;
  const { keepsRelease, ...naming } = paths;
  return {
    group,
    version,
    kind,
    releasesOf: (object) => expand(object, paths.releaseName).flatMap((at) => releasesAt(custom, object, at)),
    // No deeper, because CEL fails on a field of the wrong type and this kind may have no schema.
    inputs: Object.values(naming).map((path) => path.slice(0, path[0] === 'metadata' ? 2 : 1)),
    // A cluster cannot do without ConfigMaps and Secrets while the webhook is down.
    requires: group === '' ? paths.releaseName : undefined,
    keepsRelease: (object) => keepsRelease !== undefined && valueAt(object, ...keepsRelease) === true,
    writers: () => [],
    wording: {
      nameField: paths.releaseName.join('.'),
      onRename: 'its controller may uninstall the old release or leave it running',
      toKeep: keepsRelease && `set ${keepsRelease.join('.')}: true`,
    },
  };
}

function releasesAt({ paths, defaultToObjectName }: CustomKind, object: KubeObject, at: Path): Release[] {
  if (!defaultToObjectName && textAt(object, ...at) === undefined) return [];
  const { namespace } = object.metadata;
  const beside = (path: Path | undefined): string[] =>
    path === undefined
      ? []
      : expand(object, alignedWith(path, paths.releaseName, at)).flatMap((found) => textAt(object, ...found) ?? []);

  const [remote] = beside(paths.cluster);
  const [storage] = beside(paths.storageNamespace);
  const targets = beside(paths.targetNamespace);
  return (targets.length > 0 ? targets : [namespace ?? '']).map((target) => ({
    ...nameAt(object, at, objectNameDefault(object)),
    cluster: remote === undefined ? LOCAL_CLUSTER : `custom:${namespace ?? ''}/${remote}`,
    target,
    storage: storage ?? target,
    tenant: namespace ?? target,
  }));
}

/** Each path that results from replacing every `*` by an index or key that exists. */
function expand(root: unknown, path: Path): Path[] {
  const star = path.indexOf('*');
  if (star === -1) return [path];
  const head = path.slice(0, star);
  const items = valueAt(root, ...head);
  if (!isRecord(items) && !Array.isArray(items)) return [];
  return Object.entries(items).flatMap(([key, item]) =>
    expand(item, path.slice(star + 1)).map((tail) => [...head, key, ...tail]),
  );
}

/** As far as `path` runs along the name's path, its `*` means the item that the name is in. */
function alignedWith(path: Path, namePath: Path, at: Path): Path {
  const fork = path.findIndex((step, index) => step !== namePath[index]);
  return fork === -1 ? at.slice(0, path.length) : [...at.slice(0, fork), ...path.slice(fork)];
}
