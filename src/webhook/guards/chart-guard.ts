import { REPLACE_CHART } from '../../api/release-summary.ts';
import { recordName } from '../../manifest/helm-record.ts';
import { annotateCommand, shellWord } from '../../naming/commands.ts';
import { refTo } from '../../naming/governed-kind.ts';
import { quote } from '../../naming/quote.ts';
import { upgradeBaseOf } from '../../records/summary.ts';
import { deny, type Verdict } from '../verdict.ts';
import { controlledBy } from './owner-guard.ts';
import type { Command } from './review.ts';

/** Refuses an upgrade to a chart of another name, which is what two pipelines that pick one release name come to. */
export async function guardChart(command: Command): Promise<Verdict | undefined> {
  const { action, listing, summary, labels, owners, release, record, revision } = command;
  const current = upgradeBaseOf(summary);
  const chart = listing?.chart.name;
  if (action !== 'upgrade' || !chart || !current?.chart || current.chart === chart) return undefined;
  // An attempt under the same number was never stored.
  if (current.number >= revision) return undefined;
  const annotated = owners.map(({ object }) => object.metadata.annotations?.[REPLACE_CHART]);
  // Helm passes a label on to later revisions, so one that the current revision has is spent.
  const mayLabel = current.consent !== chart;
  if ([mayLabel && labels[REPLACE_CHART], summary?.replaceChart, ...annotated].includes(chart)) return undefined;
  if (owners.some(({ kind, object }) => kind.reinstalls?.changesChartInPlace?.(object))) return undefined;

  const owner = controlledBy(command);
  const stored = { ...record, name: recordName(release, current.number) };
  const consent = `${REPLACE_CHART}=${chart}`;
  return deny(
    'ChartChanged',
    `release ${quote(release.name)} runs the chart ${quote(current.chart)}, and this upgrade would replace it with ` +
      `${quote(chart)}. If they are two applications, use another release name. To replace it, ` +
      `${owner || !mayLabel ? '' : `add --labels ${shellWord(consent)}, or `}first run: ` +
      annotateCommand([owner ? refTo(owner.kind, owner.object) : stored], consent),
  );
}
