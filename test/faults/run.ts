import { writeFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { lapseAll } from '../lab/claims.ts';
import { Dice } from '../lab/dice.ts';
import { TestLab } from '../lab/test-lab.ts';
import { Actor, HAND_INSTALLED, NAMESPACES, OBJECT_NAMES, type Outcome } from './actor.ts';
import { brokenProgram, type Variant } from './broken.ts';
import { leftovers, safetyViolations, unsettled, type Violation } from './checker.ts';
import { deadHeat } from './dead-heat.ts';
import { FAULTS, type Fault, type Scene } from './faults.ts';
import { BY_HAND, type Change, HISTORY_FLAGS, History } from './history.ts';

export interface Plan {
  seed: string;
  /** The run goes on until it has at least this many of each. Every kind of fault comes once before any repeats. */
  operations: number;
  faults: number;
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
  /** The reconciler's audit records, by action and outcome. */
  actions: Record<string, number>;
  /** How often a name went to another object than had it last. */
  changesOfOwner: number;
  violations: Violation[];
}

const MAX_IDLE_ROUNDS = 20;

export const total = (counts: Record<string, number>): number => Object.values(counts).reduce((a, b) => a + b, 0);

function tally<K extends string>(counts: Partial<Record<K, number>>, key: K): void {
  counts[key] = (counts[key] ?? 0) + 1;
}

export async function faultRun(plan: Plan): Promise<Report> {
  const lab = new TestLab({ bare: true, proxied: true, replicas: 2, apiServerFlags: HISTORY_FLAGS });
  let history: History | undefined;
  try {
    await lab.start();
    history = new History(lab.cluster);
    await history.start();
    if (plan.broken) lab.product.options.program = brokenProgram(lab.cluster.directory, plan.broken);
    await lab.product.install();
    await lab.applyPolicy();
    await lab.product.start();
    return await play(plan, { lab, history, dice: new Dice(plan.seed) });
  } finally {
    writeFileSync(lab.cluster.path('history.jsonl'), history?.changes.map((it) => JSON.stringify(it)).join('\n') ?? '');
    history?.stop();
    await lab.stop();
  }
}

async function play(plan: Plan, scene: Scene): Promise<Report> {
  const { lab, history, dice } = scene;
  const report: Report = { operations: {}, faults: {}, actions: {}, changesOfOwner: 0, violations: [] };
  const tenants = await Promise.all(NAMESPACES.map((namespace) => lab.tenant(namespace)));
  const byHand = ['install', HAND_INSTALLED, `${lab.charts.url}/hello-1.0.0.tgz`, `--set=greeting=${BY_HAND}`];
  await Promise.all(tenants.map((tenant) => tenant.helm(...byHand)));
  const setUp = (await history.caughtUp()).length;
  const stage = { seed: plan.seed, history, count: (outcome: Outcome) => tally(report.operations, outcome) };
  const actors = tenants.flatMap((tenant) => OBJECT_NAMES.map((name) => new Actor(tenant, name, stage)));
  // So that even the shortest run has a dead heat, and an object named after a release that is not its own.
  const opening = actors.map((actor, index) => () => actor.create(index === 0 ? HAND_INSTALLED : 'red'));
  await deadHeat(lab, tenants[0]!, opening);

  let deck: Fault[] = [];
  let idleRounds = 0;
  while (total(report.operations) < plan.operations || total(report.faults) < plan.faults) {
    plan.signal?.throwIfAborted();
    if (deck.length === 0 && plan.faults > 0) deck = dice.shuffled(Object.keys(FAULTS) as Fault[]);
    await round(actors, async () => {
      await setTimeout(1000 + dice.below(2000));
      const fault = deck[0];
      if (fault === undefined) return;
      idleRounds = (await FAULTS[fault](scene)) ? 0 : idleRounds + 1;
      if (idleRounds > 0) return;
      tally(report.faults, fault);
      deck.shift();
    });
    if (idleRounds >= MAX_IDLE_ROUNDS) throw new Error(`Helm was idle for ${idleRounds} rounds, so the run is stuck`);
    // Every request has had its answer, so this is two quiet minutes passing.
    await lapseAll(lab.cluster);
    plan.onRound?.(report);
    const found = safetyViolations(history.changes, setUp).map(({ rule }) => rule);
    if (plan.stopAt?.every((rule) => found.includes(rule))) break;
  }

  const eventually = async (check: () => Promise<Violation[]>): Promise<void> => {
    const deadline = performance.now() + plan.patienceMs;
    while ((await check()).length > 0 && performance.now() < deadline) {
      plan.signal?.throwIfAborted();
      await setTimeout(300);
    }
    report.violations.push(...(await check()));
  };
  await eventually(async () => unsettled(await history.caughtUp()));
  await Promise.all(actors.map((actor) => actor.delete()));
  if (!plan.realTime) await lapseAll(lab.cluster);
  await eventually(async () => leftovers(await history.caughtUp()));

  report.violations.unshift(...safetyViolations(await history.caughtUp(), setUp));
  report.changesOfOwner = changesOfOwner(history.changes);
  for (const { audit, action, outcome } of lab.auditRecords()) {
    if (audit === 'release') tally(report.actions, `${action} ${outcome}`);
  }
  // A product that does nothing breaks no rule.
  const { accepted = 0, fault = 0 } = report.operations;
  if (report.violations.length === 0 && (accepted <= fault || !report.actions['install succeeded']))
    throw new Error(`too little succeeded for the run to prove anything: ${JSON.stringify(report)}`);
  return report;
}

async function round(actors: Actor[], meanwhile: () => Promise<void>): Promise<void> {
  const over = new AbortController();
  const acting = actors.map(async (actor) => {
    while (!over.signal.aborted) await actor.step(over.signal);
  });
  await Promise.all([meanwhile().finally(() => over.abort()), ...acting]);
}

function changesOfOwner(changes: Change[]): number {
  const byRelease = Map.groupBy(
    changes.filter(({ kind }) => kind === 'object'),
    ({ release }) => release,
  );
  return [...byRelease.values()].flatMap((uses) => uses.slice(1).filter(({ id }, at) => id !== uses[at]?.id)).length;
}
