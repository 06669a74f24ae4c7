import type { ObjectRef } from '../../api/helm-release.ts';
import type { KubeClient } from '../../kube/client.ts';
import { Discovery } from '../../kube/discovery.ts';
import { hasCode } from '../../kube/errors.ts';
import { describeRef, refId } from '../../manifest/refs.ts';
import { quote } from '../../naming/quote.ts';
import { locateListed } from '../../records/locate.ts';
import { RecordReader } from '../../records/reader.ts';
import type { Finding, Report, Skip } from '../report.ts';
import type { LatestRecord } from './unowned.ts';

interface Reading {
  kube: KubeClient;
  signal: AbortSignal;
  progress: (text: string) => void;
}

/** The objects that several releases list. Whichever of them is uninstalled first deletes such an object. */
export async function sharedObjects(
  releases: LatestRecord[],
  { kube, signal, progress }: Reading,
): Promise<Pick<Report, 'findings' | 'skipped'>> {
  const [reader, discovery] = [new RecordReader(), new Discovery(kube)];
  const listers = new Map<string, { ref: ObjectRef; releases: LatestRecord[] }>();
  const skipped: Skip[] = [];
  const skip = (release: LatestRecord, cause: string): void => {
    skipped.push({
      reason: 'NotCompared',
      message: `the objects of release ${describe(release)} were not compared: ${cause}.`,
    });
  };

  async function add(release: LatestRecord): Promise<void> {
    const { namespace, record } = release;
    // A list, since that is the right that a scan has. The selector keeps it to one record.
    const [stored] = await kube.list(
      record.resource,
      { namespace, fieldSelector: `metadata.name=${record.name}` },
      signal,
    );
    if (stored === undefined) return;
    const listing = await reader.read({ ...stored, kind: record.resource.kind }, signal);
    if ('problem' in listing) return skip(release, `its record ${listing.problem}`);
    if (listing.unread > 0) skip(release, `${listing.unread} of them are not standard YAML`);
    for (const { ref } of await locateListed(listing.objects, listing.release.namespace, discovery, signal))
      listers.set(refId(ref), { ref, releases: [...(listers.get(refId(ref))?.releases ?? []), release] });
  }

  try {
    for (const [index, release] of releases.entries()) {
      progress(`Reading Helm's releases: ${index + 1}`);
      await add(release).catch((error: unknown) => {
        if (!hasCode(error, 403, 500, 503)) throw error;
        skip(release, error.message);
      });
    }
  } finally {
    reader.close();
  }
  return { findings: [...listers.values()].flatMap(({ ref, releases }) => findingOn(ref, releases)), skipped };
}

function findingOn(ref: ObjectRef, [first, ...others]: LatestRecord[]): Finding[] {
  if (first === undefined || others.length === 0) return [];
  const more = others.length > 4 ? ` and ${others.length - 4} more` : '';
  const message =
    `${describeRef(ref)} is listed by the releases ${[first, ...others.slice(0, 4)].map(describe).join(' and ')}${more}, ` +
    'and uninstalling any of them deletes it. Annotate it with helm.sh/resource-policy=keep, and then upgrade all but ' +
    'one of them to a chart without it.';
  return [{ reason: 'ObjectShared', level: 'warning', releaseName: first.name, namespace: first.namespace, message }];
}

function describe({ namespace, name }: LatestRecord): string {
  return quote(`${namespace}/${name}`);
}
