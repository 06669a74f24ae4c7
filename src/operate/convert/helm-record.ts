import { marksOf } from '../../engines/notes.ts';
import { begunAt, eventOf, manifestsOf } from '../../engines/tiller/revision.ts';
import type { Secret } from '../../kube/secret-data.ts';
import { decodeRecord, recordHookOf, recordSecret } from '../../manifest/helm-record.ts';
import { hookOf } from '../../manifest/hooks.ts';
import { type ReadYaml, readDocument, readObjects } from '../../manifest/objects.ts';
import type { OwnerMark } from '../../naming/owner-mark.ts';
import { MIB } from '../../sandbox/limits.ts';
import type { Code, File, Release } from '../../tiller/messages.ts';

// One of Tiller's revisions as Helm 3 and 4 store it, field for field as helm-2to3 would write it.

const STATUSES: Record<Code, string> = {
  UNKNOWN: 'unknown',
  DEPLOYED: 'deployed',
  SUPERSEDED: 'superseded',
  DELETING: 'uninstalling',
  DELETED: 'uninstalled',
  FAILED: 'failed',
  // Only older revisions can be pending here, and those were given up.
  PENDING_INSTALL: 'failed',
  PENDING_UPGRADE: 'failed',
  PENDING_ROLLBACK: 'failed',
};

export interface Placing {
  owner: OwnerMark;
  inputs: string | undefined;
  /** Tiller can leave several revisions as deployed, and Helm expects one. */
  isLatest: boolean;
  firstDeployedAt: number;
}

export async function helmSecret(release: Release, placing: Placing, readYaml: ReadYaml): Promise<Secret> {
  const { name, namespace, version, info, chart, hooks } = release;
  const status = info.status.code === 'DEPLOYED' && !placing.isLatest ? 'superseded' : STATUSES[info.status.code];
  const { engine: _engine, tillerVersion: _tillerVersion, ...metadata } = chart.metadata;
  const filesOf = (files: File[]) => files.map((file) => ({ name: file.name, data: file.data.toString('base64') }));
  const record = {
    name,
    namespace,
    version,
    info: {
      first_deployed: new Date(placing.firstDeployedAt).toISOString(),
      last_deployed: new Date(begunAt(release)).toISOString(),
      description: info.description,
      notes: info.status.notes,
      status,
    },
    chart: {
      metadata: { ...metadata, apiVersion: metadata['apiVersion'] || 'v1', type: 'application' },
      templates: filesOf(chart.templates),
      files: filesOf(chart.files),
      values: await readDocument(chart.values?.raw ?? '', readYaml),
    },
    config: await readDocument(release.config?.raw ?? '', readYaml),
    manifest: manifestsOf(release).manifest,
    hooks: await Promise.all(hooks.map((hook) => helmHook(hook, readYaml))),
  };
  return recordSecret(record, marksOf(placing, placing.owner));
}

async function helmHook({ manifest, events }: Release['hooks'][number], readYaml: ReadYaml) {
  return { ...recordHookOf(hookOf(await readObjects(manifest, readYaml), events.map(eventOf))), manifest };
}

/** When the revision in one of Helm's records was made, in milliseconds. */
export function deployedAt(secret: Secret): number {
  const record = decodeRecord(secret, 64 * MIB);
  if (record === undefined) throw new Error(`Helm's record ${secret.metadata.name} is damaged`);
  return Date.parse(record.info.last_deployed ?? '');
}
