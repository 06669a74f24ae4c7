import { deployerUser } from '../api/deployer.ts';
import { findCondition, HELM_RELEASES, type HelmRelease, specField } from '../api/helm-release.ts';
import { typeMetaOf } from '../api/object.ts';
import type { PassContext } from '../deployer/context.ts';
import { hasCode } from '../kube/errors.ts';
import { blocked, type Outcome } from './report/outcomes.ts';

interface Dependency {
  namespace: string;
  name: string;
}

/** How many releases a search for a cycle reads. */
const MAX_VISITS = 100;

/** Resolves to undefined when all of spec.dependsOn are Ready. Otherwise a watch on them brings the next pass. */
export async function awaitDependencies(context: PassContext): Promise<Outcome | undefined> {
  const { object } = context.request;
  const dependencies = dependenciesOf(object);
  const type = typeMetaOf(HELM_RELEASES);
  if (dependencies.length > 0)
    await context.watch(
      'dependencies',
      dependencies.map((it) => ({ ...type, ...it })),
    );
  for (const dependency of dependencies) {
    const why = whyNotReady(await read(dependency, context), context);
    if (why === undefined) continue;
    const cycle = await cycleThrough(object, context);
    return cycle === undefined
      ? blocked('DependencyNotReady', `waiting for HelmRelease ${idOf(dependency)}, which ${why}.`)
      : blocked(
          'DependencyCycle',
          `these releases wait for each other: ${cycle.join(' -> ')}. Take one out of spec.dependsOn.`,
        );
  }
  if (dependencies.length > 0) await context.watch('dependencies', []);
  return undefined;
}

function dependenciesOf(object: HelmRelease): Dependency[] {
  return (specField(object, 'dependsOn') ?? []).map(({ name, namespace = object.metadata.namespace }) => ({
    namespace,
    name,
  }));
}

/** Another namespace is read as the deployer, so that a status tells the tenant nothing that it could not read itself. */
async function read(dependency: Dependency, { deployer }: PassContext): Promise<HelmRelease | 'hidden' | undefined> {
  const client = dependency.namespace === deployer.namespace ? deployer.own : deployer.kube;
  try {
    return await client.get<HelmRelease>(HELM_RELEASES, dependency, deployer.signal);
  } catch (error) {
    if (hasCode(error, 403)) return 'hidden';
    throw error;
  }
}

function whyNotReady(dependency: HelmRelease | 'hidden' | undefined, { deployer }: PassContext): string | undefined {
  if (dependency === undefined) return 'does not exist';
  if (dependency === 'hidden')
    return `${deployerUser(deployer.namespace)} may not read. An admin of that namespace can let it get, list and watch helmreleases`;
  const ready = findCondition(dependency.status, 'Ready');
  if (dependency.metadata.deletionTimestamp !== undefined) return 'is being deleted';
  return ready?.status === 'True' && ready.observedGeneration === dependency.metadata.generation
    ? undefined
    : 'is not Ready';
}

/** The shortest way from the object back to itself, through releases that are not Ready. */
async function cycleThrough(object: HelmRelease, context: PassContext): Promise<string[] | undefined> {
  const start = idOf(object.metadata);
  const queue = dependenciesOf(object).map((next) => ({ next, path: [start] }));
  const seen = new Set<string>();
  for (const { next, path } of queue) {
    const id = idOf(next);
    if (id === start) return [...path, start];
    if (seen.has(id) || seen.size === MAX_VISITS) continue;
    seen.add(id);
    const found = await read(next, context);
    if (typeof found === 'object' && whyNotReady(found, context) !== undefined)
      queue.push(...dependenciesOf(found).map((it) => ({ next: it, path: [...path, id] })));
  }
  return undefined;
}

function idOf({ namespace, name }: Dependency): string {
  return `${namespace}/${name}`;
}
