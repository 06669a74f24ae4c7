import { ReleaseFailure } from '../api/failure.ts';
import { isRecord, type KubeObject } from '../api/object.ts';
import { RESOURCE_POLICY } from './data.ts';
import { splitDocuments } from './documents.ts';
import { parseLikeGo } from './go-yaml.ts';
import { HOOK_ANNOTATION } from './hooks.ts';
import type { Rendered } from './refs.ts';

/** Parses one document with Helm's own parser, which accepts looser indentation than the YAML standard does. */
export type ReadYaml = (document: string) => Promise<unknown>;

/** One parsed document of a manifest. `source` is the template that it came from. */
export interface Document {
  value: unknown;
  source: string | undefined;
}

// What the API server takes in one request.
const MAX_DOCUMENT_BYTES = 3 * 1024 * 1024;
const MAX_OBJECTS = 5000;

function invalid(problem: string): ReleaseFailure {
  return new ReleaseFailure('RenderFailed', `the chart renders ${problem}.`);
}

export async function readDocument(text: string, readYaml: ReadYaml): Promise<unknown> {
  return (parseLikeGo(text) ?? { value: await readYaml(text) }).value;
}

export function parseManifest(text: string, readYaml: ReadYaml): Promise<Document[]> {
  const parse = async (document: string): Promise<Document> => {
    if (document.length > MAX_DOCUMENT_BYTES) throw invalid('a document of more than 3 MiB');
    const value = await readDocument(document, readYaml);
    return { value, source: /^# Source: (.{1,200})/m.exec(document)?.[1] };
  };
  return Promise.all(splitDocuments(text).map(parse));
}

/** With every list flattened. */
export function objectsIn(documents: Document[]): Rendered[] {
  const objects = documents.flatMap(({ value, source }) =>
    flatten(value, source === undefined ? '' : ` in ${source}`).map((object) => ({ object, source })),
  );
  if (objects.length > MAX_OBJECTS) throw invalid(`more than ${MAX_OBJECTS} objects`);
  return objects;
}

export async function readObjects(text: string, readYaml: ReadYaml): Promise<Rendered[]> {
  return objectsIn(await parseManifest(text, readYaml));
}

function flatten(value: unknown, where: string): KubeObject[] {
  if (value === null || (isRecord(value) && Object.keys(value).length === 0)) return [];
  if (!isRecord(value)) throw invalid(`a document that is not an object${where}`);
  const { apiVersion, kind, items } = value;
  if (typeof apiVersion !== 'string' || typeof kind !== 'string')
    throw invalid(`an object with no apiVersion or kind${where}`);
  const metadata = withoutBlanks(isRecord(value['metadata']) ? value['metadata'] : {});

  // Kubernetes' decoder takes anything with `items` for a list, whatever its kind.
  if (items !== undefined) {
    if (items !== null && !Array.isArray(items)) throw invalid(`a list whose items are not a sequence${where}`);
    const typed = (item: unknown): unknown =>
      isRecord(item) ? { apiVersion, kind: kind.replace(/List$/, ''), ...item } : item;
    const members = ((items ?? []) as unknown[]).flatMap((item) => flatten(typed(item), where));
    return members.map((member) => asItemOf(metadata['annotations'], member));
  }

  const { name = '', namespace } = metadata;
  if (typeof name !== 'string' || (name === '' && metadata['generateName'] === undefined)) {
    throw invalid(`a ${kind} whose metadata.name is missing or not a string${where}`);
  }
  if (typeof (namespace ?? '') !== 'string')
    throw invalid(`a ${kind} whose metadata.namespace is not a string${where}`);
  return [{ ...value, apiVersion, kind, metadata: { ...metadata, name } }];
}

/** Templates often write `annotations:` and nothing under it. That is a null, which Kubernetes takes for absent. */
function withoutBlanks(metadata: Record<string, unknown>): Record<string, unknown> {
  return Object.fromEntries(Object.entries(metadata).filter(([, field]) => field !== null));
}

/** Helm reads the document's annotations. So an item is a hook exactly when its list is, and is kept with its list. */
function asItemOf(listAnnotations: unknown, item: KubeObject): KubeObject {
  const isHookKey = ([key]: [string, unknown]): boolean => key.startsWith(HOOK_ANNOTATION);
  const ofList = Object.entries(isRecord(listAnnotations) ? listAnnotations : {});
  const inherited = ofList.filter((entry) => isHookKey(entry) || entry[0] === RESOURCE_POLICY);
  const own = Object.entries(item.metadata.annotations ?? {});
  if (inherited.length === 0 && !own.some(isHookKey)) return item;
  const annotations = Object.fromEntries([...own.filter((entry) => !isHookKey(entry)), ...inherited]);
  return { ...item, metadata: { ...item.metadata, annotations: annotations as Record<string, string> } };
}
