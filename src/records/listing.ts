import { binaryTag, CORE_SCHEMA, loadAll, mergeTag } from 'js-yaml';
import { parseDocument } from 'yaml';
import { z } from 'zod';
import { CRDS } from '../api/built-in.ts';
import type { ObjectRef } from '../api/helm-release.ts';
import { isRecord, type KubeObject, type OwnerReference } from '../api/object.ts';
import type { ListedObject } from '../api/release-summary.ts';
import { ALLOW_DELETE, RECLAIM_POLICY, RESOURCE_POLICY } from '../manifest/data.ts';
import { splitDocuments } from '../manifest/documents.ts';
import { unpackRecord } from '../manifest/helm-record.ts';
import { withStandardIndentation } from '../manifest/indentation.ts';
import { isStatefulSet, isVolume } from '../manifest/kinds.ts';
import { fluxOwnerIn } from '../naming/adapters/flux.ts';
import { listAt, textAt, valueAt } from '../naming/field-values.ts';
import { HAND_OVER_ANNOTATION } from '../naming/hand-over.ts';

/** The annotations by which an object is kept, let go or handed over. */
export const MARKS = [RESOURCE_POLICY, ALLOW_DELETE, HAND_OVER_ANNOTATION];

export interface ManifestObject extends ListedObject {
  owners?: OwnerReference[];
  /** Of a PersistentVolume. */
  reclaimPolicy?: string;
  /** Of a StatefulSet whose manifest has claims, and says what becomes of them when it is scaled down. */
  whenScaled?: string;
  /** Of a StatefulSet whose manifest sets its first ordinal. */
  start?: number;
}

interface ListedHook extends ObjectRef {
  events: string[];
  /** Whether Helm deletes the object that has its name, before or after it runs. */
  replaces: boolean;
}

/** What one of Helm's records says that its revision consists of. */
export interface Listing {
  /** `namespace` is that of its objects by default. The record itself may be in another. */
  release: { name: string; namespace: string };
  chart: { name: string; version: string };
  /** The holder whose controller has labelled every object as its own. */
  renderedFor: string | undefined;
  /** `namespace` is as the manifest has it, whatever the kind's scope, until `locateListing` has settled it. */
  objects: ManifestObject[];
  hooks: ListedHook[];
  /** How many documents could not be parsed, so that their objects are missing here. */
  unread: number;
}

/** `problem` follows "the record", and quotes nothing of it. */
export type Reading = Listing | { problem: string };

const MAX_MIB = 16;
const MAX_OBJECTS = 5000;
const HOOK_EVENT = /^((pre|post)-(install|upgrade|rollback|delete)|test)$/;
const SCHEMA = CORE_SCHEMA.withTags(mergeTag, binaryTag);

const name = z.string().max(253);
const words = z.array(z.string()).nullish();
const stored = z.object({
  name,
  namespace: name,
  chart: z
    .object({ metadata: z.object({ name, version: name.default('') }) })
    .optional()
    .catch(undefined),
  manifest: z.string().default(''),
  hooks: z.array(z.object({ manifest: z.string(), events: words, delete_policies: words })).nullish(),
});
const identity = z.object({
  apiVersion: z.string().max(320),
  kind: name,
  metadata: z.object({ name: name.min(1), namespace: name.nullish() }),
});
const owners = z
  .array(z.object({ apiVersion: name, kind: name, name: name.min(1), uid: name }))
  .max(8)
  .optional();

/** `document` is the object itself, or the List that has it. */
type Found = { ref: ObjectRef; value: Record<string, unknown>; document: unknown };

class TooMany extends Error {}

/** The release as Helm wrote it into a Secret or a ConfigMap. */
export function encodedIn(record: KubeObject): string {
  const data = textAt(record, 'data', 'release') ?? '';
  return record.kind === 'Secret' ? Buffer.from(data, 'base64').toString() : data;
}

function unpack(encoded: string): z.infer<typeof stored> {
  return stored.parse(unpackRecord(encoded, MAX_MIB * 2 ** 20));
}

/** Undefined if the record is malformed. For a command only: its cost is the tenant's choice. */
export function chartIn(encoded: string): Listing['chart'] | undefined {
  try {
    return unpack(encoded).chart?.metadata;
  } catch {
    return undefined;
  }
}

/** Its cost is the tenant's choice, so call it through a `RecordReader`. */
export function readListing(encoded: string): Reading {
  try {
    return listingOf(unpack(encoded));
  } catch (error) {
    if (error instanceof TooMany) return { problem: `lists more than ${MAX_OBJECTS} objects` };
    return { problem: error instanceof RangeError ? `unpacks to more than ${MAX_MIB} MiB` : 'is malformed' };
  }
}

function listingOf({ name, namespace, chart, manifest, hooks }: z.infer<typeof stored>): Listing {
  let [count, unread] = [0, 0];
  const read = (text: string): Found[] =>
    splitDocuments(text).flatMap((document) => {
      const parsed = parse(document);
      if (parsed === undefined) unread += 1;
      return Array.from(objectsIn(parsed?.value), (found) => {
        if (++count > MAX_OBJECTS) throw new TooMany();
        return { ...found, document: parsed?.value };
      });
    });
  const objects = read(manifest);
  const renderers = new Set(objects.map(({ value }) => fluxOwnerIn(valueAt(value, 'metadata', 'labels'))));
  return {
    release: { name, namespace },
    chart: chart?.metadata ?? { name: '', version: '' },
    renderedFor: renderers.size === 1 ? [...renderers][0] : undefined,
    objects: objects.map(({ ref, value, document }) => ({
      ...ref,
      marks: marksIn({
        ...marksIn(valueAt(value, 'metadata', 'annotations')),
        // An uninstall looks for this on the document, and never on the items of a List.
        [RESOURCE_POLICY]: valueAt(document, 'metadata', 'annotations', RESOURCE_POLICY),
      }),
      owners: owners.safeParse(valueAt(value, 'metadata', 'ownerReferences')).data,
      ...(isVolume(ref) && { reclaimPolicy: textAt(value, ...RECLAIM_POLICY)?.slice(0, 16) }),
      ...(isStatefulSet(ref) && scalingOf(value['spec'])),
    })),
    hooks: (hooks ?? []).flatMap(({ manifest, events, delete_policies: policies }) =>
      read(manifest).map(({ ref }) => ({
        ...ref,
        events: [...new Set(events)].filter((event) => HOOK_EVENT.test(event)),
        // Helm never deletes a CRD, and its default policy is before-hook-creation.
        replaces: ref.kind !== CRDS.kind && policies?.join() !== 'hook-failed',
      })),
    ),
    unread,
  };
}

/** Those of `MARKS` that are among these annotations. A longer value than this means nothing. */
export function marksIn(annotations: unknown): Record<string, string> | undefined {
  const marks = MARKS.map((key) => [key, textAt(annotations, key)?.slice(0, 128)]).filter(([, value]) => value);
  return marks.length === 0 ? undefined : Object.fromEntries(marks);
}

function scalingOf(spec: unknown): Pick<ManifestObject, 'replicas' | 'start' | 'whenScaled'> {
  return {
    start: z.int32().safeParse(valueAt(spec, 'ordinals', 'start')).data,
    replicas: z.int32().safeParse(valueAt(spec, 'replicas')).data,
    whenScaled:
      listAt(spec, 'volumeClaimTemplates').length > 0
        ? textAt(spec, 'persistentVolumeClaimRetentionPolicy', 'whenScaled')?.slice(0, 16)
        : undefined,
  };
}

/** Helm takes some YAML that is not standard. The slower parser reads on past that. */
function parse(document: string): { value: unknown } | undefined {
  try {
    return { value: loadAll(document, { schema: SCHEMA, json: true })[0] };
  } catch {
    return parsePastErrors(withStandardIndentation(document));
  }
}

function parsePastErrors(text: string): { value: unknown } | undefined {
  try {
    const document = parseDocument(text, { merge: true, uniqueKeys: false });
    const value: unknown = document.toJS();
    // A list could have lost any number of its items, and a text that is cut off takes the fields after it along.
    const isWhole =
      identity.safeParse(value).success &&
      valueAt(value, 'items') === undefined &&
      !document.errors.some(({ message }) => message.startsWith('Missing closing'));
    return document.errors.length === 0 || isWhole ? { value } : undefined;
  } catch {
    return undefined;
  }
}

/** Kubernetes' decoder takes anything with `items` for a list, whose items may leave their type out. */
function* objectsIn(value: unknown): Generator<Omit<Found, 'document'>> {
  if (!isRecord(value)) return;
  const { apiVersion, kind, items } = value;
  if (Array.isArray(items)) {
    const type = { apiVersion, kind: typeof kind === 'string' ? kind.replace(/List$/, '') : undefined };
    for (const item of items.filter(isRecord)) yield* objectsIn({ ...type, ...item });
    return;
  }
  const object = identity.safeParse(value).data;
  if (object === undefined) return;
  const { name, namespace } = object.metadata;
  yield { ref: { apiVersion: object.apiVersion, kind: object.kind, namespace: namespace || undefined, name }, value };
}
