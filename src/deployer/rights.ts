import { deployerUser } from '../api/deployer.ts';
import { ReleaseFailure } from '../api/failure.ts';
import type { ObjectRef, Permission } from '../api/helm-release.ts';
import { firstOfEach } from '../api/lists.ts';
import type { Resource } from '../api/object.ts';
import { mapConcurrently } from '../async/map-concurrently.ts';
import { describeAll, type Named, refId } from '../manifest/refs.ts';
import type { Need } from '../plan/step.ts';
import type { Deployer } from './deployer.ts';

/** RBAC cannot limit these by name. */
const UNNAMED_VERBS = ['create', 'list', 'watch'];

export interface Lack {
  ref: ObjectRef;
  permission: Permission;
}

export function lackOf(verb: string, resource: Resource, ref: ObjectRef): Lack {
  const name = UNNAMED_VERBS.includes(verb) || ref.name === '' ? undefined : ref.name;
  const permission = { verb, group: resource.group, resource: resource.plural, namespace: ref.namespace, name };
  return { ref, permission };
}

/** Each right that these needs come to. An object whose kind is not served needs none. */
export async function lacksOf(needs: Need[], deployer: Deployer): Promise<Lack[]> {
  const lacks: Lack[] = [];
  for (const { objects, verbs } of needs) {
    for (const it of objects) {
      const resource = it.resource ?? (await deployer.resourceOf(it.ref));
      if (resource !== undefined) lacks.push(...verbs.map((verb) => lackOf(verb, resource, it.ref)));
    }
  }
  return lacks;
}

/** The API server would refuse these too, but only halfway through. Under Tiller it would not be asked. */
export async function checkRights(needs: Need[], deployer: Deployer): Promise<void> {
  const answers = new Map<string, Promise<boolean>>();
  const may = (permission: Permission): Promise<boolean> => {
    const id = JSON.stringify(permission);
    const answer = answers.get(id) ?? deployer.may(permission);
    answers.set(id, answer);
    return answer;
  };
  const wanted = await lacksOf(needs, deployer);
  const held = await mapConcurrently(
    wanted,
    async ({ permission }) => (await may({ ...permission, name: undefined })) || may(permission),
  );
  const missing = wanted.filter((_, index) => !held[index]);
  const lacks = firstOfEach(missing, ({ ref }) => refId(ref));
  if (lacks.length > 0) throw forbidden(deployer, lacks, 'Nothing was applied.');
}

export function forbidden({ namespace, grantAdvice }: Deployer, lacks: Lack[], consequence: string): ReleaseFailure {
  const [first] = lacks;
  if (first === undefined) throw new RangeError('no missing right to report');
  const { verb, group, resource, namespace: target } = first.permission;
  const where = target === undefined ? 'at cluster scope' : `in ${target}`;
  return new ReleaseFailure(
    'Forbidden',
    `${deployerUser(namespace)} may not manage ${describeAll(lacks)}. ${consequence} ` +
      `It needs to ${verb} ${resource}${group && `.${group}`} ${where}. ${grantAdvice}`,
    { needs: lacks.slice(0, 20).map(({ permission }) => permission) },
  );
}

export async function forbiddenToRead(
  objects: Named[],
  consequence: string,
  deployer: Deployer,
): Promise<ReleaseFailure> {
  return forbidden(deployer, await lacksOf([{ objects, verbs: ['get'] }], deployer), consequence);
}
