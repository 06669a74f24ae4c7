import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { CONFIG_MAPS } from '../../src/api/built-in.ts';
import { configMap, templates } from '../e2e/objects.ts';
import { Governing } from '../lab/governing.ts';
import { soon } from '../lab/tenant.ts';
import type { TestLab } from '../lab/test-lab.ts';
import { ROOT } from '../lab/tools.ts';
import { median, report, timed } from './figures.ts';

const ROUNDS = 8;
const WRITES = 150;
const RELEASES = 3;
const OBJECTS = 50;
// The API server reloads its admission policies once a second, and does not say when it has.
const SETTLE_MS = 2500;
const POLICIES = `--filename=${join(ROOT, 'manifests/default/admission-policies.yaml')}`;
const off = { enabled: false };
const NO_GUARDS = {
  helmCliGuard: off,
  chartGuard: off,
  dataGuard: off,
  objectGuard: off,
  unownedReleases: { hold: false },
};

/** What others pay for the guards: a default install, against no guard and no admission policy. */
export async function benchObjects(lab: TestLab): Promise<void> {
  const a = await lab.tenant();
  const objects = Array.from({ length: OBJECTS }, (_, n) =>
    configMap(`part-${n}`, {}, { at: 'v{{ .Release.Revision }}' }),
  );
  await lab.charts.publish('fifty', templates(...objects), '1.0.0');
  const chart = `${lab.charts.url}/fifty-1.0.0.tgz`;
  const samples = new Map<string, Record<'off' | 'on', number[]>>();

  for (let round = 0; round < ROUNDS; round += 1) {
    for (const arm of round % 2 === 0 ? (['off', 'on'] as const) : (['on', 'off'] as const)) {
      const sample = async (measure: string, run: () => Promise<unknown>): Promise<void> => {
        if (!samples.has(measure)) samples.set(measure, { off: [], on: [] });
        samples.get(measure)![arm].push(await timed(run));
      };
      await lab.cluster.kubectl(arm === 'on' ? ['apply', POLICIES] : ['delete', '--ignore-not-found', POLICIES]);
      await new Governing(lab).enforce(arm === 'on' ? {} : NO_GUARDS);
      await setTimeout(SETTLE_MS);
      const plain = configMap('plain', { namespace: a.namespace });
      for (let n = 0; n < WRITES; n += 1) {
        await sample('CREATE of a plain ConfigMap', () => a.kube.create(CONFIG_MAPS, plain, soon()));
        await sample('UPDATE of it', () => a.kube.replace(CONFIG_MAPS, { ...plain, data: { a: 'b' } }, soon()));
        await a.kube.delete(CONFIG_MAPS, plain.metadata, soon());
      }
      for (let n = 0; n < RELEASES; n += 1) {
        await sample(`helm install of ${OBJECTS} objects`, () => a.helm('install', 'fifty', chart));
        await sample('helm upgrade', () => a.helm('upgrade', 'fifty', chart));
        await sample('helm uninstall', () => a.helm('uninstall', 'fifty'));
      }
    }
  }
  const judged = lab.auditRecords().filter(({ action, reason }) => action !== undefined && reason !== 'Fault');
  if (judged.length !== ROUNDS * RELEASES * 3) throw new Error(`the guards judged ${judged.length} commands`);

  for (const [measure, arms] of samples) {
    const [off, on] = [median(arms.off), median(arms.on)];
    report(`${measure}, p50 ms`, { off, on, ratio: on / off });
  }
  report('The review of a command, ms', { p50: median(judged.map(({ durationMs }) => durationMs)) });
}
