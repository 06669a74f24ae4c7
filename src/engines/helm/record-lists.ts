import { SECRETS } from '../../api/built-in.ts';
import type { ObjectMeta } from '../../api/object.ts';
import { Batcher } from '../../async/batcher.ts';
import type { Deployer } from '../../deployer/deployer.ts';
import { EngineError } from '../engine-error.ts';
import { numberOf } from './record.ts';

interface Question {
  name: string;
  deployer: Deployer;
}

/** Ten times the most that `historyLimit` keeps. Any Secret with the right labels counts as one. */
const MAX_RECORDS = 1000;

/** Lists releases' records. The API server reads all of a namespace's Secrets for each list, so releases share theirs. */
export class RecordLists {
  readonly #batcher = new Batcher((namespace, questions: Question[]) => this.#list(namespace, questions));

  /** Newest first. */
  async of(name: string, deployer: Deployer): Promise<ObjectMeta[]> {
    const [question, { namespace }] = [{ name, deployer }, deployer];
    // The fault may be another release's.
    const lists = await this.#batcher.ask(namespace, question).catch(() => this.#list(namespace, [question]));
    return (lists.get(name) ?? []).toSorted((a, b) => numberOf(b) - numberOf(a));
  }

  async #list(namespace: string, questions: Question[]): Promise<Map<string, ObjectMeta[]>> {
    const lists = new Map(questions.map(({ name }) => [name, [] as ObjectMeta[]]));
    const selection = {
      namespace,
      labelSelector: `owner=helm,name in (${[...lists.keys()].join(',')})`,
      metadataOnly: true,
    };
    const signal = AbortSignal.any(questions.map(({ deployer }) => deployer.signal));
    for await (const { items } of questions[0]?.deployer.kube.pages(SECRETS, selection, signal) ?? []) {
      for (const { metadata } of items) {
        const name = metadata.labels?.['name'] ?? '';
        if (Number.isInteger(numberOf(metadata)) && (lists.get(name)?.push(metadata) ?? 0) > MAX_RECORDS)
          throw new EngineError(`release ${name} has over ${MAX_RECORDS} records. Delete its oldest.`);
      }
    }
    return lists;
  }
}
