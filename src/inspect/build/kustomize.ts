import { availableParallelism, devNull } from 'node:os';
import { execa } from 'execa';
import { loadAll } from 'js-yaml';
import { isRecord } from '../../api/object.ts';
import type { Entry } from '../read/documents.ts';
import type { Manifests } from '../read/manifests.ts';
import type { Skip } from '../report.ts';
import { batchesOf, objectsOfRecipe, stageBatch } from './batch.ts';
import { type Recipe, treeOf } from './recipe.ts';
import { Stage } from './stage.ts';

export interface Built {
  entries: Entry[];
  skipped: Skip[];
}

interface Command {
  program: string;
  probe: string[];
  build: string;
}

type Output = { objects: Entry['value'][] } | { error: string };

const PROGRAMS: Command[] = [
  { program: 'kustomize', probe: ['version'], build: 'build' },
  { program: 'kubectl', probe: ['version', '--client'], build: 'kustomize' },
];
/** Some builds of kubectl ask the current cluster for its version before they do anything. */
const RUN = { reject: false, timeout: 60_000, stdin: 'ignore', env: { KUBECONFIG: devNull } } as const;
/** Some builds of kubectl log the error, with a time and a pid that would make the same finding differ on each run. */
const LOGGED_ERROR = /^E\d{4} .*?"command failed" err=(?:"(.*)"|<(.*)>)\s*$/ms;
const NO_KUSTOMIZE: Skip = {
  reason: 'NoKustomize',
  message:
    'neither kustomize nor kubectl is on PATH, so the plain files were judged, without the namespaces, prefixes and patches that a build would add.',
};

/** Runs kustomize on staged copies of the files, so that it sees nothing but what a recipe names. */
export class Kustomize {
  readonly #manifests: Manifests;
  readonly #matters: (value: Entry['value']) => boolean;
  readonly #progress: (text: string) => void;
  readonly #builds = new Map<string, Promise<Built>>();
  readonly #stage: Stage;
  readonly #unbatched: { recipe: Recipe; resolve: (built: Promise<Built>) => void }[] = [];
  readonly #waiting: (() => void)[] = [];
  #idleCores = availableParallelism();
  #finished = 0;
  #command: Promise<Command | undefined> | undefined;

  constructor(manifests: Manifests, matters: (value: Entry['value']) => boolean, progress: (text: string) => void) {
    this.#manifests = manifests;
    this.#matters = matters;
    this.#progress = progress;
    this.#stage = new Stage(manifests, matters);
  }

  /** Only the objects that matter. */
  async build(recipe: Recipe): Promise<Built> {
    const build = this.#builds.get(recipe.id) ?? this.#build(recipe);
    this.#builds.set(recipe.id, build);
    const { entries, skipped } = await build;
    return { entries, skipped: [...treeOf(recipe).flatMap((it) => it.skipped), ...skipped] };
  }

  close(): void {
    this.#stage.remove();
  }

  async #build(recipe: Recipe): Promise<Built> {
    try {
      const tree = treeOf(recipe);
      const entries = tree
        .flatMap(({ resources }) => resources.flatMap((file) => this.#manifests.in(file)))
        .filter(({ value }) => this.#matters(value));
      if (isPlainFolder(recipe)) return { entries, skipped: [] };
      if (entries.length === 0 && !tree.some(generates)) return { entries, skipped: [] };
      const command = await (this.#command ??= findProgram());
      if (command === undefined) return { entries, skipped: [NO_KUSTOMIZE] };
      return await new Promise((resolve) => {
        // Callers ask for all that they can at once, so by the next turn of the event loop there is a batch.
        if (this.#unbatched.length === 0) setImmediate(() => this.#startBatches(command));
        this.#unbatched.push({ recipe, resolve });
      });
    } finally {
      this.#finished += 1;
      this.#progress(`Building: ${this.#finished} of ${Math.max(this.#builds.size, this.#finished)}`);
    }
  }

  #startBatches(command: Command): void {
    for (const batch of batchesOf(this.#unbatched.splice(0), this.#manifests)) {
      const recipes = batch.map(({ recipe }) => recipe);
      const shared = batch.length > 1 ? this.#run(command, () => stageBatch(recipes, this.#stage)) : undefined;
      for (const [index, { recipe, resolve }] of batch.entries()) resolve(this.#finish(command, recipe, shared, index));
    }
  }

  /** kustomize stops at the first error. So if a batch fails, each recipe runs alone, for its own objects or error. */
  async #finish(command: Command, recipe: Recipe, shared: Promise<Output> | undefined, index: number): Promise<Built> {
    const batch = await shared;
    const output =
      batch !== undefined && 'objects' in batch
        ? { objects: objectsOfRecipe(batch.objects, index) }
        : await this.#run(command, () => this.#stage.addRecipe(recipe));
    if ('error' in output) {
      const message = `${command.program} failed: ${causeIn(this.#stage.withOriginalPaths(output.error, recipe))}`;
      return { entries: [], skipped: [{ ...recipe.place, reason: 'BuildFailed', message }] };
    }
    const entries = output.objects.filter(this.#matters).map((value) => this.#stage.entryOf(value, recipe));
    return { entries, skipped: [] };
  }

  /** `stage` writes the kustomization to build, and returns its name. */
  #run({ program, build }: Command, stage: () => string): Promise<Output> {
    return this.#onIdleCore(async () => {
      const args = [build, '--load-restrictor=LoadRestrictionsNone', this.#stage.pathOf(stage())];
      const { failed, timedOut, stdout, stderr } = await execa(program, args, RUN);
      if (timedOut) return { error: 'it took more than a minute' };
      return failed ? { error: stderr } : { objects: loadAll(stdout).filter(isRecord) };
    });
  }

  async #onIdleCore<T>(work: () => Promise<T>): Promise<T> {
    if (this.#idleCores > 0) this.#idleCores -= 1;
    else await new Promise<void>((resolve) => this.#waiting.push(resolve));
    try {
      return await work();
    } finally {
      const next = this.#waiting.shift();
      if (next === undefined) this.#idleCores += 1;
      else next();
    }
  }
}

async function findProgram(): Promise<Command | undefined> {
  for (const command of PROGRAMS) {
    if (!(await execa(command.program, command.probe, RUN)).failed) return command;
  }
  return undefined;
}

/** kustomize wraps the cause in a clause for each folder on the way to it, so the end is what counts. */
export function causeIn(stderr: string): string {
  const text = stderr
    .replace(/^# Warning.*$|^error: /gim, '')
    .replace(
      LOGGED_ERROR,
      (_, quoted?: string, block = '') => quoted?.replaceAll('\\n', ' ').replace(/\\(.)/g, '$1') ?? block,
    )
    .replace(/\s+/g, ' ')
    .trim();
  return text.length > 300 ? `...${text.slice(-300).toWellFormed()}` : text;
}

/** Files with no kustomization, to which nothing is done, need no build. */
function isPlainFolder({ settings, inputs, bases }: Recipe): boolean {
  return inputs.length === 0 && bases.length === 0 && Object.keys(settings).length === 1;
}

function generates({ settings }: Recipe): boolean {
  return 'configMapGenerator' in settings || 'secretGenerator' in settings;
}
