import { isRecord } from '../../../api/object.ts';
import { parseLikeGo } from '../../../manifest/go-yaml.ts';
import { listAt, textAt, valueAt } from '../../../naming/field-values.ts';
import { quote } from '../../../naming/quote.ts';
import type { Applied, Context } from '../context.ts';
import { merged } from '../merged.ts';
import { clusterParameters, matchesSelector } from './cluster-generator.ts';
import { gitParameters } from './git-generator.ts';
import { flattened, type Parameters, render } from './parameters.ts';

/** A matrix multiplies, so a small file could otherwise ask for any number. */
const MAX_APPLICATIONS = 10_000;

function kindOf(generator: unknown): string {
  return Object.keys(isRecord(generator) ? generator : {}).find((key) => key !== 'selector') ?? '';
}

export function optionsOf(generator: unknown): unknown {
  return valueAt(generator, kindOf(generator));
}

/** The generators of one ApplicationSet. */
export class Generators {
  readonly #set: Applied;
  readonly #goTemplate: boolean;
  readonly #context: Context;

  constructor(set: Applied, goTemplate: boolean, context: Context) {
    this.#set = set;
    this.#goTemplate = goTemplate;
    this.#context = context;
  }

  /** `outer` has the parameters of the generator before this one in a matrix. */
  run(written: unknown, outer?: Parameters): Parameters[] {
    const generator = outer === undefined ? written : this.#render(written, outer);
    const values = valueAt(optionsOf(written), 'values');
    return this.#generate(kindOf(generator), optionsOf(generator))
      .map((own) => (isRecord(values) ? merged(own, { values: this.#render(values, merged(outer, own)) }) : own))
      .filter((own) => matchesSelector(valueAt(generator, 'selector'), flattened(own)));
  }

  #generate(kind: string, options: unknown): Parameters[] {
    switch (kind) {
      case 'list':
        return this.#list(options);
      case 'git':
        return gitParameters(this.#set, options, this.#goTemplate, this.#context);
      case 'clusters':
        return clusterParameters(options, this.#context);
      case 'matrix':
        return this.#matrix(options);
      case 'merge':
        return this.#merge(options);
      default:
        this.#context.skip('Generator', `its ${quote(kind)} generator needs more than the files.`);
        return [];
    }
  }

  #list(options: unknown): Parameters[] {
    const text = textAt(options, 'elementsYaml');
    const more = text === undefined ? [] : parseLikeGo(text)?.value;
    if (!Array.isArray(more)) this.#context.skip('Generator', 'its elementsYaml does not render to a list.');
    return [...listAt(options, 'elements'), ...listAt(more)].filter(isRecord);
  }

  #matrix(options: unknown): Parameters[] {
    const [first, second] = listAt(options, 'generators');
    const product: Parameters[] = [];
    for (const outer of this.run(first)) {
      for (const inner of this.run(second, outer)) product.push(merged(inner, outer));
      if (product.length > MAX_APPLICATIONS) {
        this.#context.skip('Generator', `its matrix makes more than ${MAX_APPLICATIONS} Applications.`);
        return [];
      }
    }
    return product;
  }

  #merge(options: unknown): Parameters[] {
    const keyOf = (parameters: Parameters): string => {
      const flat = flattened(parameters);
      return JSON.stringify(listAt(options, 'mergeKeys').map((key) => flat[String(key)]));
    };
    const [base = [], ...others] = listAt(options, 'generators').map((generator) => this.run(generator));
    const overrides = Map.groupBy(others.flat(), keyOf);
    return base.map((parameters) => (overrides.get(keyOf(parameters)) ?? []).reduce(merged, parameters));
  }

  #render(template: unknown, parameters: Parameters): unknown {
    return render(template, parameters, this.#goTemplate);
  }
}
