import { setTimeout } from 'node:timers/promises';
import type { Dice } from '../lab/dice.ts';
import type { TestLab } from '../lab/test-lab.ts';
import type { Change, History } from './history.ts';

export interface Scene {
  lab: TestLab;
  history: History;
  dice: Dice;
}

/** Resolves to true as Helm begins to change a release, or to false if it does not soon. */
async function helmAtWork({ history }: Scene): Promise<boolean> {
  const begun = ({ deleted, status = '' }: Change) => !deleted && /^(pending|uninstalling)/.test(status);
  return (await history.next(begun, AbortSignal.timeout(5000))) !== undefined;
}

async function killWebhooks({ lab, dice }: Scene, names: string[]): Promise<boolean> {
  await Promise.all(names.map((name) => lab.cluster.processes.stop(name)));
  await setTimeout(dice.below(1000));
  await lab.product.startWebhooks();
  return true;
}

/** Each breaks something and repairs it, and resolves to false if it found nothing to break. */
export const FAULTS = {
  'kill a webhook': (scene) => killWebhooks(scene, [scene.dice.pick(scene.lab.product.webhooks)]),

  'kill every webhook': (scene) => killWebhooks(scene, scene.lab.product.webhooks),

  async 'kill Helm'(scene) {
    return (await helmAtWork(scene)) && scene.lab.cluster.processes.killChildren('reconciler') > 0;
  },

  async 'kill the reconciler'(scene) {
    if (!(await helmAtWork(scene))) return false;
    await scene.lab.cluster.processes.stop('reconciler');
    await scene.lab.product.startReconciler();
    return true;
  },

  async 'restart the API server'(scene) {
    if (!(await helmAtWork(scene))) return false;
    await scene.lab.cluster.processes.stop('apiserver');
    await scene.lab.cluster.start();
    return true;
  },

  async 'delay the connection'({ lab, dice }) {
    lab.proxy.delayMs = dice.pick([50, 200, 1000, 3000]);
    await setTimeout(3000);
    lab.proxy.delayMs = 0;
    return true;
  },

  async 'cut the connection'(scene) {
    const { proxy } = scene.lab;
    if (!(await helmAtWork(scene))) return false;
    proxy.refusing = true;
    proxy.cut();
    // The longest outlasts the reconciler's right to act.
    await setTimeout(scene.dice.pick([0, 0, 500, 2000, 12_000]));
    proxy.refusing = false;
    return true;
  },
} satisfies Record<string, (scene: Scene) => Promise<boolean>>;

export type Fault = keyof typeof FAULTS;
