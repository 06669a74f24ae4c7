import { durationSeconds } from '../api/fields.ts';
import { type HelmRelease, specField } from '../api/helm-release.ts';
import { isWorkload } from '../manifest/health.ts';
import type { Owner } from '../manifest/ownership.ts';
import { inSpecField, typeMatcher } from '../manifest/spec-types.ts';
import { markOf } from '../naming/owner-mark.ts';
import { effectiveReleaseName } from '../naming/release-name.ts';
import type { Action, Rules } from '../plan/snapshot.ts';
import type { Policy } from '../policy/policy.ts';

/** One HelmRelease as it was just read live, and what follows from it. Nothing changes it during a pass. */
export interface ReleaseRequest {
  readonly object: HelmRelease;
  readonly owner: Owner;
  readonly options: { wait: boolean; timeoutSeconds: number; historyLimit: number };
  readonly policy: Policy;
}

export function requestOf(object: HelmRelease, policy: Policy): ReleaseRequest {
  const { namespace, name } = object.metadata;
  const options = {
    wait: specField(object, 'wait') ?? false,
    timeoutSeconds: Math.min(durationSeconds(specField(object, 'timeout') ?? '5m'), 3600),
    historyLimit: specField(object, 'historyLimit') ?? 10,
  };
  const release = { name: effectiveReleaseName(object).name, namespace };
  return { object, owner: { release, mark: markOf(object), name }, options, policy };
}

/** What the spec and the policy allow a plan. */
export function rulesFor(action: Action, { object, options, policy }: ReleaseRequest): Rules {
  // Going back, or away, may lead to a namespace that the spec no longer lists.
  const former = action === 'install' || action === 'upgrade' ? [] : (object.status?.placed ?? []);
  const awaited = (action === 'uninstall' ? [] : (specField(object, 'waitFor') ?? [])).map(({ type }, index) =>
    inSpecField(`spec.waitFor[${index}].type`, () => typeMatcher(type)),
  );
  return {
    namespaces: [
      object.metadata.namespace,
      ...(specField(object, 'targetNamespaces') ?? []),
      ...former.flatMap((it) => it.namespace ?? []),
    ],
    allowDelete: specField(object, 'allowDelete') ?? [],
    recreate: specField(object, 'recreate') ?? [],
    protect: object.spec?.protect === true,
    test: object.spec?.test === true,
    isAwaited: (ref) => options.wait && (isWorkload(ref) || awaited.some((matches) => matches(ref))),
    isDataType: policy.isDataType,
    kinds: policy.kinds,
  };
}
