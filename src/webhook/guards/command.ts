import type { ListedObject, Summary } from '../../api/release-summary.ts';
import { refId } from '../../manifest/refs.ts';
import { withCode } from '../../naming/commands.ts';
import { holderId } from '../../naming/holder.ts';
import { baseOf, summarize, withAttempt } from '../../records/summary.ts';
import { allow, isRefusal, type Verdict, withWarnings } from '../verdict.ts';
import { guardChart } from './chart-guard.ts';
import { guardData } from './data-guard.ts';
import { type KnownRelease, remember } from './known-release.ts';
import { guardObjects } from './object-guard.ts';
import { controlledBy, guardOwner } from './owner-guard.ts';
import { noteOfRefusal, withNote } from './refused-uninstall.ts';
import { type Command, failOpen, underGuard } from './review.ts';

/**
 * Helm writes a revision's record before it touches any object, so refusing that stops the command with nothing
 * changed. Refusing an object's own write instead would leave a failed release, which a controller then uninstalls.
 */
export async function judgeCommand(known: KnownRelease, command: Command): Promise<Verdict> {
  const { action, release, revision, listing } = command;
  const helm = { action, revision, chartName: listing?.chart.name, chartVersion: listing?.chart.version };
  let verdict = await firstObjection(command);
  try {
    if (verdict.verdict === 'allowed') {
      const change = await changeBy(command);
      await remember(command, known, (summary) => withNote(change(summary), command, undefined));
    } else if (action === 'uninstall') {
      const note = await noteOfRefusal(command, verdict);
      await remember(command, known, (summary) => withNote(summary, command, note));
      // helm uninstall hides the reason for a refusal, and prints warnings.
      verdict = withWarnings(verdict, [withCode(verdict.message ?? '', verdict.reason)]);
    }
  } catch (error) {
    // Without its note, a refused uninstall would still delete every object, and leave the release as deployed.
    verdict = withWarnings(failOpen(error), verdict.warnings ?? []);
  }
  return { ...verdict, releaseName: release.name, helm };
}

/** The first refusal, or else the first objection that a milder mode lets through, with the reasons and warnings of all. */
async function firstObjection(command: Command): Promise<Verdict> {
  const { helmCli, chart, data, object } = command.policy.guards;
  const checks = [
    [helmCli, guardOwner],
    [chart, guardChart],
    [data, guardData],
    [object, guardObjects],
  ] as const;
  const verdicts: Verdict[] = [];
  for (const [guard, check] of checks) {
    if (guard === undefined) continue;
    const verdict = await check(command)
      .then((found) => found && underGuard(command, guard, found, command.owners[0]))
      .catch(failOpen);
    if (verdict === undefined) continue;
    if (verdict.verdict !== 'allowed') return verdict;
    verdicts.push(verdict);
  }
  const objections = verdicts.filter(isRefusal);
  const first = objections[0] ?? verdicts.find(({ message }) => message !== undefined) ?? verdicts[0];
  const otherReasons = objections.length > 1 ? objections.slice(1).map(({ reason }) => reason) : undefined;
  const warnings = [...new Set(verdicts.flatMap(({ warnings = [] }) => warnings))];
  const clean = allow(command.listing ? 'NoOwner' : 'RecordUnread');
  return withWarnings({ ...(first ?? clean), otherReasons, warnings: undefined }, warnings);
}

/** What an admitted command adds to its release's summary. */
async function changeBy(command: Command): Promise<(summary: Summary) => Summary> {
  const { action, listing, revision, owners, user } = command;
  // The deletes of an uninstall have been judged here, and are no clean-up of the attempt.
  if (action === 'uninstall')
    return (it) => (it.attempt ? { ...it, attempt: { ...it.attempt, since: undefined } } : it);
  if (listing === undefined) return (summary) => summary;
  const attempt = summarize(revision, listing.chart, await withCreated(command, listing.objects));
  const earlier = command.summary?.neverDeployed ? command.summary.attempt : undefined;
  attempt.since = earlier?.since ?? command.context.kube.clock.timestamp();
  const base = action === 'install' ? attempt : baseOf(action, command.summary);
  if (!attempt.partial && (base === undefined || base.partial)) attempt.baseUnseen = true;
  const controlled = controlledBy(command);
  const holder = controlled ?? owners[0];
  return (summary) => {
    const known = action === 'install' ? undefined : summary;
    const owner = holder ? holderId(holder.kind, holder.object.metadata) : known?.owner;
    const controller = controlled ? user : owner === known?.owner ? known?.controller : undefined;
    return { ...withAttempt(summary, attempt, action === 'install'), owner, controller };
  };
}

/** Marks the objects that this revision brings into being. Until an install has succeeded, all its attempts count as one. */
async function withCreated({ live, summary }: Command, objects: ListedObject[]): Promise<ListedObject[]> {
  const deployed = new Set(summary?.deployed?.objects.map(refId));
  const earlier = summary?.neverDeployed ? summary.attempt : undefined;
  const created = new Set(earlier?.objects.filter((it) => it.created).map(refId));
  for (const [object, found] of await live.read(objects.filter((it) => !deployed.has(refId(it))))) {
    if (found === undefined || found === 'unreadable') created.add(refId(object));
  }
  return objects.map((object) => ({ ...object, created: created.has(refId(object)) || undefined }));
}
