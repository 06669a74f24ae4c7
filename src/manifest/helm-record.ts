import { gunzipSync, gzipSync } from 'node:zlib';
import { z } from 'zod';
import { toJson } from '../api/json.ts';
import { encodeSecretData, type Secret, secretText } from '../kube/secret-data.ts';
import { type Hook, hookRun, type Manifest } from './hooks.ts';
import { literalYaml } from './literal-yaml.ts';
import { type ReadYaml, readObjects } from './objects.ts';
import type { Rendered } from './refs.ts';

// A revision as Helm stores it in a Secret, and as `--output=json` prints it. A tenant can edit the Secret, so it is
// checked when it is read.

const texts = z.array(z.string()).nullish();

const recordHook = z.looseObject({
  name: z.string().optional(),
  path: z.string().optional(),
  manifest: z.string(),
  events: texts,
  weight: z.number().optional(),
  delete_policies: texts,
  output_log_policies: texts,
  last_run: hookRun.optional(),
});

export const helmRecord = z.looseObject({
  name: z.string(),
  namespace: z.string(),
  version: z.number(),
  info: z.looseObject({
    status: z.string(),
    description: z.string().optional(),
    notes: z.string().optional(),
    first_deployed: z.string().optional(),
    last_deployed: z.string().optional(),
  }),
  chart: z.looseObject({
    metadata: z.looseObject({
      name: z.string(),
      version: z.string(),
      annotations: z.record(z.string(), z.string()).optional(),
    }),
    values: z.unknown().optional(),
  }),
  config: z.unknown().optional(),
  manifest: z.string().optional(),
  hooks: z.array(recordHook).nullish(),
});

export type HelmRecord = z.infer<typeof helmRecord>;

export function recordName({ name }: { name: string }, revision: number): string {
  return `sh.helm.release.v1.${name}.v${revision}`;
}

/** The JSON in Helm's encoding of a release, unchecked. */
export function unpackRecord(encoded: string, maxBytes: number): unknown {
  return JSON.parse(gunzipSync(Buffer.from(encoded, 'base64'), { maxOutputLength: maxBytes }).toString());
}

/** Undefined for a record that is damaged. One that unpacks to more than `maxBytes` throws a RangeError. */
export function decodeRecord(secret: Secret, maxBytes: number): HelmRecord | undefined {
  try {
    return helmRecord.safeParse(unpackRecord(secretText(secret, 'release') ?? '', maxBytes)).data;
  } catch (error) {
    if (error instanceof RangeError) throw error;
    return undefined;
  }
}

/** Helm reads the status from the payload and filters by the label, so both are written. */
export function recordSecret(record: HelmRecord, labels: Record<string, string | undefined>): Secret {
  const { name, namespace, version, info } = record;
  const all = { ...labels, owner: 'helm', name, status: info.status, version: String(version) };
  return {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { namespace, name: recordName(record, version), labels: all },
    type: 'helm.sh/release.v1',
    data: encodeSecretData({ release: gzipSync(toJson(record)).toString('base64') }),
  };
}

export async function manifestIn(
  { manifest = '', hooks }: HelmRecord,
  readYaml: ReadYaml,
): Promise<Manifest<Rendered>> {
  const read = async (hook: z.infer<typeof recordHook>): Promise<Hook<Rendered>> => ({
    name: hook.name ?? '',
    objects: (await readObjects(hook.manifest, readYaml)).map(({ object }) => ({ object, source: hook.path })),
    events: hook.events ?? [],
    weight: hook.weight ?? 0,
    deletePolicies: hook.delete_policies ?? [],
    logPolicies: hook.output_log_policies ?? [],
    lastRun: hook.last_run,
  });
  const [objects, all] = await Promise.all([readObjects(manifest, readYaml), Promise.all((hooks ?? []).map(read))]);
  return { objects, hooks: all.filter((hook) => hook.objects.length > 0) };
}

export function recordHookOf(hook: Hook<Rendered>): z.infer<typeof recordHook> {
  const [first] = hook.objects;
  return {
    name: hook.name,
    kind: hook.objects.length > 1 ? 'List' : first?.object.kind,
    path: first?.source ?? `${first?.object.kind}/${hook.name}`,
    manifest: hook.objects.map(({ object }) => literalYaml(object)).join('---\n'),
    events: hook.events,
    weight: hook.weight,
    delete_policies: hook.deletePolicies,
    output_log_policies: hook.logPolicies,
    last_run: { phase: '' },
  };
}
