import { writeFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { lapseAll } from '../lab/claims.ts';
import { Dice } from '../lab/dice.ts';
import { Governing } from '../lab/governing.ts';
import { TestLab } from '../lab/test-lab.ts';
import { Actor, HAND_INSTALLED, OBJECT_NAMES } from './actor.ts';
import { brokenProgram, type Variant } from './broken.ts';
import { hooksRunTwice, leftovers, lostUnasked, safetyViolations, unsettled, type Violation } from './checker.ts';
import { deadHeat } from './dead-heat.ts';
import { FAULTS, type Fault, type Scene } from './faults.ts';
import { FOREIGN_KINDS, ForeignActor } from './foreign-actor.ts';
import { BY_HAND, type Change, HISTORY_FLAGS, History, NAMESPACES } from './history.ts';
import { leaks, type Usage, UsageLog } from './leaks.ts';
import { misjudged, People } from './people.ts';
import type { Outcome, Player, Stage } from './stage.ts';
import { beginStories } from './stories.ts';
import { twoActors, WRITERS_AUDIT_RULES } from './two-actors.ts';

export interface Plan {
  seed: string;
  /** The run goes on until it has at least this many of each. Every kind of fault comes once before any repeats. */
  operations: number;
  faults: number;
  kinds: Fault[];
  reconcilers: number;
  /** Goes on for this long too, with rests between the rounds, and looks for leaks. */
  soakMs?: number;
  broken?: Variant[];
  /** Ends the run early once each of these has been broken. */
  stopAt?: Violation['rule'][];
  /** How long things get to clear at the end. */
  patienceMs: number;
  /** Waits for the last reservations to lapse, in place of backdating them. */
  realTime?: boolean;
  /** Gives up between rounds, when no fault is about to restart a process. */
  signal?: AbortSignal;
  onRound?(report: Report): void;
}

export interface Report {
  operations: Partial<Record<Outcome, number>>;
  faults: Partial<Record<Fault, number>>;
  /** The reconcilers' audit records, by action and outcome. */
  actions: Record<string, number>;
  /** How often a name went to another object than had it last. */
  changesOfOwner: number;
  /** Writes for a release that were traced to their reconciler. */
  writesTraced: number;
  takeOverSeconds: number[];
  usage?: Usage;
  violations: Violation[];
}

const MAX_IDLE_ROUNDS = 20;
const TAKE_OVER_SECONDS = 45;
const SOAK_REST_MS = 8000;

export const total = (counts: Record<string, number>): number => Object.values(counts).reduce((a, b) => a + b, 0);

function tally<K extends string>(counts: Partial<Record<K, number>>, key: K): void {
  counts[key] = (counts[key] ?? 0) + 1;
}

export async function faultRun(plan: Plan): Promise<Report> {
  const lab = new TestLab({
    ...{ bare: true, proxied: true, replicas: 2, reconcilers: plan.reconcilers },
    apiServerFlags: [...HISTORY_FLAGS, '--audit-log-maxsize=1000'],
    auditRules: WRITERS_AUDIT_RULES,
  });
  let history: History | undefined;
  try {
    await lab.start();
    history = new History(lab.cluster);
    await history.start();
    if (plan.broken) lab.product.options.program = brokenProgram(lab.cluster.directory, plan.broken);
    await lab.product.install();
    await new Governing(lab).install(...FOREIGN_KINDS);
    // The hold on releases made by hand fails open, so the run must show that the owner mark protects them without it.
    const kinds = FOREIGN_KINDS.map(({ type }) => ({ type, mode: 'Enforce' }));
    await lab.applyPolicy({ kinds, unownedReleases: { hold: false } });
    await lab.product.start();
    return await play(plan, { lab, history, dice: new Dice(plan.seed), takeOvers: [] });
  } finally {
    writeFileSync(lab.cluster.path('history.jsonl'), history?.changes.map((it) => JSON.stringify(it)).join('\n') ?? '');
    history?.stop();
    await lab.stop();
  }
}

async function play(plan: Plan, scene: Scene): Promise<Report> {
  const { lab, history, takeOvers } = scene;
  const report: Report = {
    ...{ operations: {}, faults: {}, actions: {}, changesOfOwner: 0, writesTraced: 0 },
    takeOverSeconds: takeOvers,
    violations: [],
  };
  const stage: Stage = { seed: plan.seed, history, count: (outcome) => tally(report.operations, outcome) };
  const tenants = await Promise.all(NAMESPACES.map((namespace) => lab.tenant(namespace)));
  const byHand = ['install', HAND_INSTALLED, `${lab.charts.url}/hello-1.0.0.tgz`, `--set=greeting=${BY_HAND}`];
  await Promise.all(tenants.map((tenant) => tenant.helm(...byHand)));
  const tellers = await beginStories(lab, stage);
  const people = await People.arrive(lab, stage);
  const setUp = (await history.caughtUp()).length;
  const actors = tenants.flatMap((tenant) => OBJECT_NAMES.map((name) => new Actor(tenant, name, stage)));
  const foreign = tenants.flatMap((tenant) => FOREIGN_KINDS.map((kind) => new ForeignActor(tenant, kind, stage)));
  // So that even the shortest run has a dead heat, and an object named after a release that is not its own.
  const opening = actors.map((actor, index) => () => actor.create(index === 0 ? HAND_INSTALLED : 'red'));
  await deadHeat(lab, tenants[0]!, opening);

  const caught = (): boolean => {
    const { changes } = history;
    const found = [
      ...safetyViolations(changes, setUp),
      ...lostUnasked(changes),
      ...hooksRunTwice(changes),
      ...twoActors(lab.apiAudit()).violations,
    ];
    return plan.stopAt!.every((rule) => found.some((it) => it.rule === rule));
  };
  await playRounds(
    plan,
    scene,
    report,
    [...actors, ...foreign, ...tellers, ...people],
    () => Boolean(plan.stopAt) && caught(),
  );

  const eventually = async (check: () => Promise<Violation[]>): Promise<void> => {
    const deadline = performance.now() + plan.patienceMs;
    while ((await check()).length > 0 && performance.now() < deadline) {
      plan.signal?.throwIfAborted();
      await setTimeout(300);
    }
    report.violations.push(...(await check()));
  };
  await eventually(async () => unsettled(await history.caughtUp()));
  report.violations.push(...lostUnasked(await history.caughtUp()), ...hooksRunTwice(history.changes));
  // A broken variant may never let a namespace go, and `leftovers` then tells of its claims.
  const tornDown = tellers.map(({ tenant }) => tenant.tearDown(plan.patienceMs).catch(() => undefined));
  await Promise.all([...actors, ...foreign].map((actor) => actor.delete()));
  await Promise.all([...tornDown, ...people.map((it) => it.leave())]);
  report.violations.push(...people.flatMap(({ lost }) => lost), ...misjudged(lab.auditRecords()));
  if (!plan.realTime) await lapseAll(lab.cluster);
  await eventually(async () => leftovers(await history.caughtUp()));
  report.violations.unshift(...safetyViolations(await history.caughtUp(), setUp));
  return completed(report, scene);
}

async function playRounds(plan: Plan, scene: Scene, report: Report, players: Player[], caught: () => boolean) {
  const { lab, dice } = scene;
  const [usage, soakEndsAt] = [new UsageLog(), performance.now() + (plan.soakMs ?? 0)];
  const more = (): boolean =>
    total(report.operations) < plan.operations || total(report.faults) < plan.faults || performance.now() < soakEndsAt;
  let deck: Fault[] = [];
  let idleRounds = 0;
  while (more() && !caught()) {
    plan.signal?.throwIfAborted();
    if (deck.length === 0 && plan.faults > 0) deck = dice.shuffled(plan.kinds);
    await round(players, async () => {
      await setTimeout(1000 + dice.below(2000));
      const fault = deck[0];
      if (fault === undefined) return;
      idleRounds = (await FAULTS[fault](scene)) ? 0 : idleRounds + 1;
      if (idleRounds > 0) return;
      tally(report.faults, fault);
      deck.shift();
    });
    if (idleRounds >= MAX_IDLE_ROUNDS)
      throw new Error(`no revision began for ${idleRounds} rounds, so the run is stuck`);
    // Every request has had its answer, so this is two quiet minutes passing.
    await lapseAll(lab.cluster);
    plan.onRound?.(report);
    if (plan.soakMs === undefined) continue;
    await setTimeout(SOAK_REST_MS);
    usage.sample(lab);
    report.usage = usage.quarters;
  }
}

async function round(players: Player[], meanwhile: () => Promise<void>): Promise<void> {
  const over = new AbortController();
  const acting = players.map(async (player) => {
    while (!over.signal.aborted) await player.step(over.signal);
  });
  await Promise.all([meanwhile().finally(() => over.abort()), ...acting]);
}

/** Adds what the logs and the measurements show. */
function completed(report: Report, { lab, history }: Scene): Report {
  const traced = twoActors(lab.apiAudit());
  const slow = report.takeOverSeconds
    .filter((seconds) => seconds > TAKE_OVER_SECONDS)
    .map((seconds): Violation => ({ rule: 'slow-take-over', detail: `it took ${seconds.toFixed(1)} s` }));
  report.violations.push(...traced.violations, ...slow, ...leaks(report.usage ?? {}));
  report.writesTraced = traced.writes;
  report.changesOfOwner = changesOfOwner(history.changes);
  for (const { audit, action, outcome } of lab.auditRecords()) {
    if (audit === 'release') tally(report.actions, `${action} ${outcome}`);
    if (audit === 'claim') tally(report.actions, `name ${action}`);
  }
  // A product that does nothing breaks no rule.
  const { accepted = 0, fault = 0 } = report.operations;
  if (report.violations.length === 0 && (accepted <= fault || !report.actions['install succeeded'] || !traced.writes))
    throw new Error(`too little succeeded for the run to prove anything: ${JSON.stringify(report)}`);
  return report;
}

function changesOfOwner(changes: Change[]): number {
  const byRelease = Map.groupBy(
    changes.filter(({ kind }) => kind === 'object'),
    ({ release }) => release,
  );
  return [...byRelease.values()].flatMap((uses) => uses.slice(1).filter(({ id }, at) => id !== uses[at]?.id)).length;
}
