import type { ObjectRef } from '../../api/helm-release.ts';
import { REPLACE_CHART } from '../../api/release-summary.ts';
import type { KubeClient } from '../../kube/client.ts';
import { Discovery } from '../../kube/discovery.ts';
import { hasCode } from '../../kube/errors.ts';
import { describeRef, refId } from '../../manifest/refs.ts';
import { quote } from '../../naming/quote.ts';
import type { Policy } from '../../policy/policy.ts';
import { deletedByUninstall, describeAtRisk, holdingData, isMarkedKeep } from '../../records/data-at-risk.ts';
import type { Listing } from '../../records/listing.ts';
import { LiveObjects } from '../../records/live-objects.ts';
import { locateListing } from '../../records/locate.ts';
import { RecordReader } from '../../records/reader.ts';
import type { LatestRecord } from '../../records/stored-releases.ts';
import type { Subject } from '../check/findings.ts';
import type { Finding, Report, Skip } from '../report.ts';

interface Scan {
  kube: KubeClient;
  policy: Policy;
  signal: AbortSignal;
  progress: (text: string) => void;
  ownerOf: (release: LatestRecord) => Subject | undefined;
}

/** A release's newest revision, and the one before it if that is still stored. */
interface Revisions {
  release: LatestRecord;
  listing: Listing;
  previous: Listing | undefined;
}

/** What the guards would refuse of Helm's releases, as far as their records tell beforehand. */
export async function guardFindings(
  releases: LatestRecord[],
  scan: Scan,
): Promise<Pick<Report, 'findings' | 'skipped'>> {
  const { kube, policy, signal } = scan;
  const [reader, discovery] = [new RecordReader(), new Discovery(kube)];
  const listers = new Map<string, { ref: ObjectRef; releases: LatestRecord[] }>();
  const findings: Finding[] = [];
  const skipped: Skip[] = [];
  const skip = (release: LatestRecord, cause: string): void => {
    skipped.push({
      reason: 'NotCompared',
      message: `the objects of release ${describe(release)} were not compared: ${cause}.`,
    });
  };

  async function read({ namespace, record: { resource } }: LatestRecord, name: string) {
    // A list, since that is the right that a scan has. The selector keeps it to one record.
    const [stored] = await kube.list(resource, { namespace, fieldSelector: `metadata.name=${name}` }, signal);
    return stored && reader.read({ ...stored, kind: resource.kind }, signal);
  }

  async function add(release: LatestRecord): Promise<void> {
    const reading = await read(release, release.record.name);
    if (reading === undefined) return;
    if ('problem' in reading) return skip(release, `its record ${reading.problem}`);
    if (reading.unread > 0) skip(release, `${reading.unread} of them are not standard YAML`);
    const listing = await locateListing(reading, discovery, signal);
    for (const ref of listing.objects)
      listers.set(refId(ref), { ref, releases: [...(listers.get(refId(ref))?.releases ?? []), release] });
    const before = await read(release, `sh.helm.release.v1.${release.name}.v${release.version - 1}`);
    const revisions = { release, listing, previous: before && 'problem' in before ? undefined : before };
    if (policy.guards.chart) findings.push(...chartChanged(revisions));
    if (policy.guards.helmCli) findings.push(...writtenByHand(revisions, scan.ownerOf(release)));
    if (policy.guards.data)
      findings.push(...(await keptInVain(revisions, new LiveObjects({ kube, discovery }, signal), policy)));
  }

  try {
    for (const [index, release] of releases.entries()) {
      scan.progress(`Reading Helm's releases: ${index + 1}`);
      await add(release).catch((error: unknown) => {
        if (!hasCode(error, 403, 500, 503)) throw error;
        skip(release, error.message);
      });
    }
  } finally {
    reader.close();
  }
  return {
    findings: [...listers.values().flatMap(({ ref, releases }) => shared(ref, releases)), ...findings],
    skipped,
  };
}

function chartChanged({ release, listing, previous }: Revisions): Finding[] {
  if (previous === undefined || previous.chart.name === listing.chart.name) return [];
  const [from, to] = [previous, listing].map(({ chart }) => quote(chart.name));
  const message =
    `the last revision of release ${describe(release)} replaced the chart ${from} with ${to}, so two pipelines may ` +
    `share its name. Another such upgrade is refused, unless it has the label ${REPLACE_CHART}.`;
  return [warning('ChartChanged', release, message)];
}

function writtenByHand({ release, listing }: Revisions, owner: Subject | undefined): Finding[] {
  const unlabelled =
    owner?.kind.knownBy === 'labels' && listing.objects.length > 0 && listing.renderedFor !== owner.holder;
  if (!unlabelled) return [];
  const message =
    `the last revision of release ${describe(release)} was not written by the controller of ${owner.holder}, which ` +
    'owns it. Another such write is refused, unless that object is suspended.';
  return [warning('ReleaseOwned', release, message)];
}

async function keptInVain({ release, listing }: Revisions, live: LiveObjects, policy: Policy): Promise<Finding[]> {
  const data = await holdingData(live, deletedByUninstall(listing.objects), { policy, summary: undefined });
  const marked = data.filter(isMarkedKeep);
  if (marked.length === 0) return [];
  const message =
    `${describeAtRisk(marked)} is marked keep, but not in the chart, so an uninstall of release ${describe(release)} ` +
    'would delete it, and is refused. Have the chart carry the mark, or remove it.';
  return [warning('DataAtRisk', release, message)];
}

function shared(ref: ObjectRef, [first, ...others]: LatestRecord[]): Finding[] {
  if (first === undefined || others.length === 0) return [];
  const more = others.length > 4 ? ` and ${others.length - 4} more` : '';
  const message =
    `${describeRef(ref)} is listed by the releases ${[first, ...others.slice(0, 4)].map(describe).join(' and ')}${more}, ` +
    'and uninstalling any of them deletes it. Only the one that its annotations name may still upgrade with it. ' +
    'Annotate it with helm.sh/resource-policy=keep, and then upgrade all but one of them to a chart without it.';
  return [warning('ObjectShared', first, message)];
}

function warning(reason: Finding['reason'], { name, namespace }: LatestRecord, message: string): Finding {
  return { reason, level: 'warning', releaseName: name, namespace, message };
}

function describe({ namespace, name }: LatestRecord): string {
  return quote(`${namespace}/${name}`);
}
