import { splitApiVersion } from '../../api/object.ts';
import { textAt } from '../../naming/field-values.ts';
import { LOCAL_CLUSTER } from '../../naming/key.ts';
import type { Entry } from '../read/documents.ts';
import type { Skip } from '../report.ts';
import type { Recipe } from './recipe.ts';
import type { Recipes } from './recipes.ts';
import type { Repository } from './repository.ts';

/** A kustomization or a file that no kustomization includes. */
export interface Root {
  /** The real path of that kustomization or file. */
  file: string;
  recipe?: Recipe;
  /** Absent for a file that was named by itself, and for standard input. */
  repository?: Repository;
  /** A folder around it that is applied without it. */
  leftOutOf?: string;
}

/** An object as it reaches a cluster. */
export interface Applied extends Entry {
  /** LOCAL_CLUSTER for the entry point's own cluster, or else the reference that leads to it. */
  cluster: string;
  root: Root;
}

/** What following one object can draw on. */
export interface Context {
  recipes: Recipes;
  build(recipe: Recipe): Promise<Entry[]>;
  /** The documents of a file that holds the followed object's settings. */
  read(file: string): Entry[];
  /** The objects of a type in the followed object's cluster, and those that are only in files. */
  all(type: string): Entry[];
  /** The object of that name in the followed object's cluster, or else the nearest that is only in a file. */
  find(reference: Reference): Entry | undefined;
  /** Says what is missed of the followed object. */
  skip(reason: Skip['reason'], message: string): void;
}

export interface Reference {
  /** As `typeIn` gives it. */
  type: string;
  namespace: string | undefined;
  name: string | undefined;
}

/** A kind whose objects make a controller apply more objects. */
export interface Follower {
  type: string;
  /** Whether this object applies any others. */
  leadsOn(value: Entry['value']): boolean;
  /** The objects that it reads, which others may have to apply first. */
  needs?(object: Applied): Reference[];
  /** The reference to the cluster that it applies to. Default: its own. */
  destination?(object: Applied): string;
  follow(object: Applied, context: Context): Promise<Entry[]> | Entry[];
}

/** The cluster that `reference` means in an object which is itself stored in `cluster`. */
export function clusterFrom(cluster: string, reference: string): string {
  if (reference === LOCAL_CLUSTER) return cluster;
  return cluster === LOCAL_CLUSTER ? reference : `${reference} from ${cluster}`;
}

/** `group/Kind`, or `Kind` in the core group. */
export function typeIn(value: Entry['value']): string {
  const { group } = splitApiVersion(textAt(value, 'apiVersion') ?? '');
  return `${group && `${group}/`}${textAt(value, 'kind') ?? ''}`;
}

/** An object that names no namespace may end up in any. */
export function isReferredTo({ value }: Entry, { namespace, name }: Reference): boolean {
  const own = textAt(value, 'metadata', 'namespace');
  const inNamespace = own === undefined || namespace === undefined || own === namespace;
  return inNamespace && (name === undefined || textAt(value, 'metadata', 'name') === name);
}

/** The keys of a ConfigMap or a Secret, as text. */
export function dataOf({ value }: Entry): Record<string, string> {
  const decode = (text: string): string =>
    value['kind'] === 'Secret' && !text.startsWith('ENC[') ? Buffer.from(text, 'base64').toString() : text;
  return Object.fromEntries([
    ...Object.entries(value['data'] ?? {}).map(([key, item]) => [key, decode(String(item))]),
    ...Object.entries(value['stringData'] ?? {}).map(([key, item]) => [key, String(item)]),
  ]);
}
