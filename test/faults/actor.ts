import { setTimeout } from 'node:timers/promises';
import { HELM_RELEASES } from '../../src/api/helm-release.ts';
import { KubeError } from '../../src/kube/errors.ts';
import { Dice } from '../lab/dice.ts';
import { soon, type Tenant } from '../lab/tenant.ts';

export const NAMESPACES = ['team', 'team-a', 'team-b'];
/** `team`/`a-api` and `team-a`/`api` have the same default name. */
export const OBJECT_NAMES = ['api', 'a-api', 'db'];
export const HAND_INSTALLED = 'legacy';
const RELEASE_NAMES = ['red', 'red', 'green', 'green', 'blue', 'team-a-api', HAND_INSTALLED, undefined];

export type Outcome = 'accepted' | 'name refused' | 'conflict' | 'fault';

function outcomeOf(error: unknown): Outcome {
  if (!(error instanceof KubeError)) throw error;
  if (error.code === 403 && /\[Name(Held|Reserved)\]/.test(error.message)) return 'name refused';
  if (error.code === 404 || error.code === 409) return 'conflict';
  // An API server that has just started refuses everyone until it has read the role bindings.
  if ([0, 429].includes(error.code) || error.code >= 500 || error.message.includes(' cannot ')) return 'fault';
  throw error;
}

/** A tenant who keeps creating, editing, deleting and recreating one object. */
export class Actor {
  readonly #tenant: Tenant;
  readonly #name: string;
  readonly #dice: Dice;
  readonly #count: (outcome: Outcome) => void;
  #exists = false;
  #releaseName: string | undefined;
  #edits = 0;

  constructor(tenant: Tenant, name: string, seed: string, count: (outcome: Outcome) => void) {
    this.#tenant = tenant;
    this.#name = name;
    this.#dice = new Dice(`${seed}/${tenant.namespace}/${name}`);
    this.#count = count;
  }

  /** Creates this name, as a rival of everyone else who is told to. */
  async contest(releaseName: string): Promise<void> {
    this.#releaseName = releaseName;
    await this.#create();
  }

  async step(): Promise<void> {
    const dice = this.#dice;
    await setTimeout(dice.below(this.#exists ? 1500 : 600));
    if (!this.#exists) {
      // Otherwise it is the name it had, or was last refused.
      if (dice.below(3) > 0) this.#releaseName = dice.pick(RELEASE_NAMES);
      return this.#create();
    }
    const roll = dice.below(20);
    if (roll === 0) return this.#create();
    if (roll < 9) return this.#edit();
    await this.delete();
    if (roll < 13) await this.#create();
  }

  async delete(): Promise<void> {
    const address = { namespace: this.#tenant.namespace, name: this.#name };
    if ((await this.#send(this.#tenant.kube.delete(HELM_RELEASES, address, soon()))) !== 'fault') this.#exists = false;
  }

  async #create(): Promise<void> {
    const spec = { releaseName: this.#releaseName, values: this.#values() };
    const outcome = await this.#send(this.#tenant.create(this.#name, spec));
    // After a conflict or a fault the object may be there, and only a delete finds out.
    this.#exists ||= outcome === 'accepted' || (outcome !== 'name refused' && this.#dice.below(4) === 0);
  }

  async #edit(): Promise<void> {
    await this.#send(this.#tenant.patch(this.#name, { spec: { values: this.#values() } }));
  }

  #values(): string {
    return `greeting: ${this.#tenant.namespace}/${this.#name} ${++this.#edits}`;
  }

  async #send(write: Promise<unknown>): Promise<Outcome> {
    const outcome = await write.then((): Outcome => 'accepted', outcomeOf);
    this.#count(outcome);
    return outcome;
  }
}
