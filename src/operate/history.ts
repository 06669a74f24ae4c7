import type { HelmRelease } from '../api/helm-release.ts';
import { asRefusal, EngineError } from '../engines/engine-error.ts';
import type { Revision } from '../plan/revision.ts';
import { type HelmSession, withRelease } from './helm-session.ts';
import { table } from './table.ts';

export interface Entry {
  revision: number;
  status: Revision['status'];
  time?: string;
  chart?: string;
  version?: string;
  /** Absent if no edit of the HelmRelease caused it. */
  changedBy?: string;
  description?: string;
}

/** Oldest first, as Helm prints it. A record that cannot be read still gets its row. */
export function history(object: HelmRelease, session: HelmSession): Promise<Entry[]> {
  return withRelease(object, session, async ({ engine }) => {
    const entries: Entry[] = [];
    for (const revision of await engine.history({ whole: true })) {
      const known = { revision: revision.number, status: revision.status };
      const stored = await engine.content(revision).catch(asRefusal);
      if (stored instanceof EngineError) {
        entries.unshift({ ...known, description: stored.message });
        continue;
      }
      const { chart, deployedAt, changedBy, description } = stored;
      const time = deployedAt ? new Date(deployedAt).toISOString().replace(/\.\d+/, '') : undefined;
      entries.unshift({
        ...known,
        time,
        chart: chart.metadata.name,
        version: chart.metadata.version,
        changedBy,
        description,
      });
    }
    return entries;
  });
}

export function describeHistory(entries: Entry[]): string {
  if (entries.length === 0) return 'No revisions. If Tiller keeps them, give --host.';
  return table(entries, {
    REVISION: ({ revision }) => revision,
    TIME: ({ time }) => time,
    CHART: ({ chart }) => chart,
    VERSION: ({ version }) => version,
    STATUS: ({ status }) => status,
    'CHANGED BY': ({ changedBy }) => changedBy,
    DESCRIPTION: ({ description }) => description,
  });
}
