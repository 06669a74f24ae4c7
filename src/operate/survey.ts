import { apiVersionOf, type Resource } from '../api/object.ts';
import { Discovery } from '../kube/discovery.ts';
import { ignoring } from '../kube/errors.ts';
import { visitWidest } from '../kube/visible.ts';
import { sameType, typeOf } from '../naming/governed-kind.ts';
import type { Policy } from '../policy/policy.ts';
import type { Session } from './session.ts';
import type { Owner } from './tools.ts';

/** One look at the releases of every tool, as far as the user may see them. */
export interface Survey extends Session {
  policy: Policy;
  served: Resource[];
  /** Undefined for the whole cluster. */
  within: string | undefined;
}

export async function surveyOf(session: Session, policy: Policy, within: string | undefined): Promise<Survey> {
  return { ...session, policy, within, served: await new Discovery(session.kube).all(session.signal) };
}

/** The objects of every governed kind that the user may list, oldest first, as the reconciler hands out claims. */
export async function governedObjects(survey: Survey): Promise<Owner[]> {
  const { policy, served, within, warn } = survey;
  const found: Owner[] = [];
  const read = policy.kinds.map(async (kind) => {
    const preferred = served.find((it) => sameType(it, kind));
    if (preferred === undefined) return;
    const resource = { ...preferred, version: kind.version ?? preferred.version };
    const type = { apiVersion: apiVersionOf(resource), kind: kind.kind };
    const listed = await visitWidest(survey, resource, { namespace: within, cached: true }, (objects) => {
      for (const object of objects) found.push({ kind, object: { ...object, ...type } });
    }).catch(ignoring(403));
    if (listed === undefined) warn(`you may not list ${typeOf(kind)}, so objects of that kind are left out.`);
  });
  await Promise.all(read);
  const age = ({ object }: Owner): number => Date.parse(object.metadata.creationTimestamp ?? '');
  return found.sort((a, b) => age(a) - age(b));
}
