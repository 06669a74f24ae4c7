import { setTimeout } from 'node:timers/promises';
import { slotOf } from '../../src/replicas/slots.ts';
import type { Dice } from '../lab/dice.ts';
import { shares } from '../lab/replicas.ts';
import type { TestLab } from '../lab/test-lab.ts';
import { until } from '../lab/wait.ts';
import type { Change, History } from './history.ts';

export interface Scene {
  lab: TestLab;
  history: History;
  dice: Dice;
  /** The seconds from each loss of a reconciler until the others had all its slots. */
  takeOvers: number[];
}

/** Resolves as Helm begins to change a release, to the reconciler that runs it. Undefined if it does not soon. */
async function helmAtWork({ lab, history }: Scene): Promise<string | undefined> {
  const before = await shares(lab);
  const begun = ({ deleted, status = '' }: Change) => !deleted && /^(pending|uninstalling)/.test(status);
  const [namespace] = (await history.next(begun, AbortSignal.timeout(5000)))?.id.split('/') ?? [];
  return [...before].find(([, { slots }]) => namespace !== undefined && slots.includes(slotOf(namespace)))?.[0];
}

/** A fault that strikes while Helm is at work. */
function midRun(strike: (reconciler: string, scene: Scene) => Promise<unknown>) {
  return async (scene: Scene): Promise<boolean> => {
    const reconciler = await helmAtWork(scene);
    return reconciler !== undefined && (await strike(reconciler, scene)) !== false;
  };
}

async function takenOver(lost: string, { lab, takeOvers }: Scene): Promise<void> {
  const lostAt = performance.now();
  const held = async () => [...(await shares(lab))].flatMap(([name, { slots }]) => (name === lost ? [] : slots));
  await until('the others to have its slots', async () => (await held()).length === 256, 120_000);
  takeOvers.push((performance.now() - lostAt) / 1000);
}

/** One that finds itself evicted exits, and its pod would start it again. */
async function restartAfterExit(name: string, { lab }: Scene): Promise<void> {
  await until(`${name} to exit`, () => lab.cluster.processes.pid(name) === undefined);
  await lab.product.startReconciler(name);
}

async function killWebhooks({ lab, dice }: Scene, names: string[]): Promise<boolean> {
  await Promise.all(names.map((name) => lab.cluster.processes.stop(name)));
  await setTimeout(dice.below(1000));
  await lab.product.startWebhooks();
  return true;
}

const restart = (signal: 'SIGKILL' | 'SIGTERM') =>
  midRun(async (name, { lab }) => {
    await lab.cluster.processes.stop(name, signal);
    await lab.product.startReconciler(name);
  });

/** Each breaks something and repairs it, and resolves to false if it found nothing to break. */
export const FAULTS = {
  'kill a webhook': (scene) => killWebhooks(scene, [scene.dice.pick(scene.lab.product.webhooks)]),
  'kill every webhook': (scene) => killWebhooks(scene, scene.lab.product.webhooks),
  'kill the workers': midRun(async (name, { lab }) => lab.cluster.processes.killChildren(name) > 0),
  'kill a reconciler': restart('SIGKILL'),
  'restart a reconciler': restart('SIGTERM'),

  'stall a reconciler': midRun(async (name, { lab, dice }) => {
    lab.cluster.processes.freeze(name);
    await setTimeout(dice.pick([500, 3000, 8000]));
    lab.cluster.processes.thaw(name);
  }),

  'freeze a reconciler': midRun(async (name, scene) => {
    const { processes } = scene.lab.cluster;
    processes.freeze(name);
    await takenOver(name, scene);
    processes.thawChildren(name);
    await setTimeout(2000);
    processes.thaw(name);
    await restartAfterExit(name, scene);
  }),

  'cut a reconciler off': midRun(async (name, scene) => {
    const link = scene.lab.links.get(name)!;
    link.refusing = true;
    link.silence();
    await takenOver(name, scene);
    link.refusing = false;
    link.cut();
    await restartAfterExit(name, scene);
  }),

  'restart the API server': midRun(async (_, { lab }) => {
    await lab.cluster.processes.stop('apiserver');
    await lab.cluster.start();
  }),

  async 'compact etcd'({ lab, history }) {
    await history.compact();
    lab.proxy.cut();
    return true;
  },

  async 'delay the connection'({ lab, dice }) {
    lab.proxy.delayMs = dice.pick([50, 200, 1000, 3000]);
    await setTimeout(3000);
    lab.proxy.delayMs = 0;
    return true;
  },

  'cut the connection': midRun(async (_, { lab: { proxy }, dice }) => {
    proxy.refusing = true;
    proxy.cut();
    await setTimeout(dice.pick([0, 0, 500, 2000, 12_000]));
    proxy.refusing = false;
  }),
} satisfies Record<string, (scene: Scene) => Promise<boolean>>;

export type Fault = keyof typeof FAULTS;

export const ALL_FAULTS = Object.keys(FAULTS) as Fault[];

/** Those that need a second reconciler to take over. */
export const LOSSES: Fault[] = ['freeze a reconciler', 'cut a reconciler off'];

/** Those that leave our processes running, so that a leak in them can show. */
export const SOAK_FAULTS: Fault[] = [
  'kill the workers',
  'stall a reconciler',
  'compact etcd',
  'delay the connection',
  'cut the connection',
];
