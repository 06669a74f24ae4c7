import { setTimeout } from 'node:timers/promises';
import { VOLUME_CLAIMS } from '../../src/api/built-in.ts';
import { configMap, templates, volumeClaim } from '../e2e/objects.ts';
import { Dice } from '../lab/dice.ts';
import { flux } from '../lab/governed.ts';
import { soon, type Tenant } from '../lab/tenant.ts';
import type { TestLab } from '../lab/test-lab.ts';
import { HELM } from '../lab/tools.ts';
import type { Violation } from './checker.ts';
import { type Player, type Stage, send } from './stage.ts';

const INTRUDER = 'intruder';
const OWNERS = { 'by-hand': 'pipeline', 'beside-flux': 'system:serviceaccount:flux-system:helm-controller' };
type Place = keyof typeof OWNERS;

/**
 * A release's owner keeps upgrading it with Helm, and someone else keeps trying commands that would lose its claim. In
 * one namespace the owner is a pipeline, and in the other it is Flux's account, for a Flux object.
 */
export class People implements Player {
  /** Commands that were refused, and took the claim all the same. */
  readonly lost: Violation[] = [];
  readonly #lab: TestLab;
  readonly #tenant: Tenant;
  readonly #stage: Stage;
  readonly #dice: Dice;
  #serial = 0;
  #release: string | undefined;

  static async arrive(lab: TestLab, stage: Stage): Promise<People[]> {
    await lab.charts.publish('ledger', templates(volumeClaim('{{ .Release.Name }}'), configMap('{{ .Release.Name }}')));
    await lab.charts.publish('wiki', templates(configMap('{{ .Release.Name }}')));
    return Promise.all(Object.keys(OWNERS).map(async (place) => new People(lab, await lab.tenant(place), stage)));
  }

  private constructor(lab: TestLab, tenant: Tenant, stage: Stage) {
    [this.#lab, this.#tenant, this.#stage] = [lab, tenant, stage];
    this.#dice = new Dice(`${stage.seed}/${tenant.namespace}`);
  }

  async step(): Promise<void> {
    await setTimeout(1000 + this.#dice.below(2000));
    const place = this.#tenant.namespace as Place;
    const release = this.#release ?? (await this.#nextRelease(place));
    const intrudes = this.#release !== undefined && this.#dice.below(3) > 0;
    const uninstalls = intrudes && place === 'beside-flux' && this.#dice.below(2) === 0;
    const chart = `${this.#lab.charts.url}/${intrudes ? 'wiki' : 'ledger'}-1.0.0.tgz`;
    const { failed, stderr } = await this.#lab.cluster.run(HELM[this.#dice.pick([3, 4] as const)], [
      ...(uninstalls ? ['uninstall', release] : ['upgrade', '--install', release, chart]),
      ...[`-n=${place}`, `--kube-as-user=${intrudes ? INTRUDER : OWNERS[place]}`, '--kube-as-group=system:masters'],
    ]);
    const refused = failed && /\[(ChartChanged|DataAtRisk|ReleaseOwned)\]/.test(stderr);
    this.#stage.count(refused ? 'guarded' : failed ? 'fault' : 'accepted');
    const claim = await this.#tenant.read(VOLUME_CLAIMS, release).catch(() => 'unknown');
    const gone = claim === undefined || claim.metadata?.deletionTimestamp !== undefined;
    // An outage can begin in the middle of a refused uninstall. `misjudged` covers the deletes that the guards did see.
    if (refused && intrudes && gone && !uninstalls)
      this.lost.push({ rule: 'lost-unasked', detail: `${place}/${release}` });
    // The guards fail open, so after a fault or an intrusion that got through, the release is in no known state.
    this.#release = !gone && (intrudes ? refused : !failed) ? release : undefined;
  }

  async leave(): Promise<void> {
    await this.#lab.cluster.kubectl(['delete', flux.crdName, '--all', `-n=${this.#tenant.namespace}`]);
  }

  /** Beside Flux, the name of an object that is known to be stored. */
  async #nextRelease(place: Place): Promise<string> {
    const name = `app-${++this.#serial}`;
    if (place === 'by-hand') return name;
    const created = this.#tenant.kube.create(flux, { ...flux.object(`${place}/${name}`) }, soon());
    await send(this.#stage, created);
    return created.then(
      () => name,
      () => this.#nextRelease(place),
    );
  }
}

/** From the webhook's audit records: an owner that was refused, or an intruder who was judged and let through. */
export function misjudged(records: Record<string, any>[]): Violation[] {
  const there = records.filter(
    ({ audit, object }) => audit === 'admission' && /\/(by-hand|beside-flux)\//.test(object),
  );
  const refusedUninstalls = new Set<string>();
  return there
    .toSorted((a, b) => a.time.localeCompare(b.time))
    .flatMap(({ user, verdict, reason, action, object, releaseName }): Violation[] => {
      const detail = `${user} was ${verdict} ${action ?? 'a write'} at ${object}: ${reason}`;
      if (Object.values(OWNERS).includes(user)) return verdict === 'denied' ? [{ rule: 'false-refusal', detail }] : [];
      if (user !== INTRUDER) return [];
      if (action === 'uninstall') refusedUninstalls[verdict === 'denied' ? 'add' : 'delete'](releaseName);
      const judged = action !== undefined || (reason === 'Deleted' && refusedUninstalls.has(releaseName));
      // A guard that objected in vain, or could not decide, has failed open.
      return judged && verdict === 'allowed' && !['Fault', 'RecordUnread'].includes(reason)
        ? [{ rule: 'lost-unasked', detail }]
        : [];
    });
}
