import { childrenOf } from '../lab/process-tree.ts';
import type { TestLab } from '../lab/test-lab.ts';
import { cpuMs, report } from './figures.ts';

export function cpuOf({ cluster }: TestLab, ...names: string[]): number {
  return names.reduce((sum, name) => sum + cpuMs(cluster.processes.pid(name)), 0);
}

/** Where each arm's processor time went. */
export class CpuLog {
  readonly #lab: TestLab;
  readonly #spent = new Map<string, Record<string, number>>();

  constructor(lab: TestLab) {
    this.#lab = lab;
  }

  async charge<T>(arm: string, run: () => Promise<T>): Promise<T> {
    const before = this.#byPart();
    const result = await run();
    const spent = this.#spent.get(arm) ?? {};
    for (const [part, now] of Object.entries(this.#byPart())) spent[part] = (spent[part] ?? 0) + now - before[part]!;
    this.#spent.set(arm, spent);
    return result;
  }

  report(unit: string, count: number): void {
    for (const [arm, spent] of this.#spent) {
      const each = Object.entries(spent).map(([part, ms]) => [part, ms / count]);
      report(`CPU per ${unit}, ms, ${arm}`, Object.fromEntries(each));
    }
  }

  #byPart(): Record<string, number> {
    const lab = this.#lab;
    const pid = lab.cluster.processes.pid('reconciler');
    const running = childrenOf(pid).reduce(
      (sum, child) => sum + cpuMs(Number(child)) + cpuMs(Number(child), 'children'),
      0,
    );
    return {
      'Helm and workers': cpuMs(process.pid, 'children') + cpuMs(pid, 'children') + running,
      reconciler: cpuOf(lab, 'reconciler'),
      webhook: cpuOf(lab, 'webhook-0'),
      'API server and etcd': cpuOf(lab, 'apiserver', 'etcd'),
    };
  }
}
