import { hash } from 'node:crypto';
import { isRecord, type KubeObject } from '../../api/object.ts';
import { type Adapter, nameAt, type Release, serviceAccountUser, specFields } from '../adapter.ts';
import { listAt, textAt, valueAt } from '../field-values.ts';
import { LOCAL_CLUSTER } from '../key.ts';
import { MAX_RELEASE_NAME, type ReleaseName } from '../release-name.ts';
import { requirementsOf } from '../selector.ts';

const HELM_OP_LABEL = ['metadata', 'labels', 'fleet.cattle.io/fleet-helm-name'];
const NAMING_FIELDS = specFields('helm.releaseName', 'namespace', 'defaultNamespace', 'targets', 'targetRestrictions');
/** Pairing targets with customizations is quadratic. An object with this many is far past the limit on releases. */
const MAX_TARGETS = 256;

interface Target {
  /** Its settings override the spec's. */
  overrides: unknown;
  field: string;
  /** What a cluster must meet. With none, every cluster of the namespace does. */
  criteria: string[];
}

const FLEET = {
  group: 'fleet.cattle.io',
  keepsRelease: ({ spec }) => valueAt(spec, 'keepResources') === true,
  writers: () => [serviceAccountUser('cattle-fleet*-system', 'fleet-agent')],
  suspendPatch: { spec: { paused: true } },
  keepPatch: { spec: { keepResources: true } },
  reinstalls: { inputs: [] },
  wording: {
    nameField: 'spec.helm.releaseName',
    onRename: 'Fleet will uninstall the old release and install the new one',
    toKeep: 'set spec.keepResources: true',
  },
} satisfies Partial<Adapter>;

/** Fleet installs every Bundle as a Helm release, whether or not it holds a chart. */
export const FLEET_BUNDLE: Adapter = {
  ...FLEET,
  kind: 'Bundle',
  plural: 'bundles',
  releasesOf(object) {
    // A HelmOp makes a Bundle of its own name, and the two are one owner.
    const madeByHelmOp =
      isRecord(valueAt(object, 'spec', 'helmOpOptions')) || textAt(object, ...HELM_OP_LABEL) === object.metadata.name;
    return madeByHelmOp ? [] : releasesOn(object, listAt(object, 'spec', 'targets'));
  },
  inputs: [...NAMING_FIELDS, ...specFields('helmOpOptions'), HELM_OP_LABEL],
};

export const FLEET_HELM_OP: Adapter = {
  ...FLEET,
  kind: 'HelmOp',
  plural: 'helmops',
  releasesOf(object) {
    const targets = listAt(object, 'spec', 'targets');
    return releasesOn(object, targets.length > 0 ? targets : [{ clusterGroup: 'default' }]);
  },
  inputs: NAMING_FIELDS,
};

function releasesOn(object: KubeObject, written: unknown[]): Release[] {
  const { spec, metadata } = object;
  const { namespace = '' } = metadata;
  const shared = nameAt(object, ['spec', 'helm', 'releaseName'], defaultName(metadata.name));
  return effectiveTargets(written, listAt(spec, 'targetRestrictions').length)
    .filter(({ overrides }) => valueAt(overrides, 'doNotDeploy') !== true)
    .map(({ overrides, field, criteria }) => {
      const setting = (name: string): string | undefined => textAt(overrides, name) ?? textAt(spec, name);
      const target = setting('namespace') ?? setting('defaultNamespace') ?? 'default';
      const own = nameAt(overrides, ['helm', 'releaseName'], shared, `${field}.helm.releaseName`);
      return {
        ...(own.explicit ? own : shared),
        ...clusterOf(namespace, criteria),
        target,
        storage: target,
        // Most bundles share one namespace, so the destination says whose they are.
        tenant: target,
      };
    });
}

/**
 * A cluster gets the first target that it matches. A GitRepo's Bundle ends with one target for each restriction,
 * and the targets before those only customize the clusters that these choose.
 */
function effectiveTargets(written: unknown[], restrictions: number): Target[] {
  const targets = written.slice(0, MAX_TARGETS).map((overrides, index) => ({
    overrides,
    field: `spec.targets[${index}]`,
    criteria: criteriaOf(overrides),
  }));
  const usable = (some: typeof targets): Target[] =>
    some.flatMap(({ criteria, ...target }) => (criteria === undefined ? [] : { ...target, criteria }));
  const split = restrictions === 0 ? 0 : Math.max(targets.length - restrictions, 0);
  const customizations = usable(targets.slice(0, split));
  const candidates = usable(targets.slice(split)).flatMap((target) => [
    ...customizations.map((it) => ({ ...it, criteria: [...new Set([...target.criteria, ...it.criteria])].sort() })),
    target,
  ]);
  const reachable: Target[] = [];
  for (const target of candidates.slice(0, MAX_TARGETS)) {
    const criteria = new Set(target.criteria);
    if (!reachable.some((earlier) => earlier.criteria.every((it) => criteria.has(it)))) reachable.push(target);
  }
  return reachable;
}

/** Undefined for a target that names no criterion at all, which matches nothing. */
function criteriaOf(target: unknown): string[] | undefined {
  const named = (field: string, label: string): string[] | undefined => {
    const name = textAt(target, field);
    return name === undefined ? undefined : [`${label}:${name}`];
  };
  const selected = (field: string, prefix: string): string[] | undefined => {
    const selector = valueAt(target, field);
    return isRecord(selector) ? requirementsOf(selector).map((it) => prefix + it) : undefined;
  };
  const parts = [
    named('clusterName', 'name'),
    named('clusterGroup', 'group'),
    selected('clusterSelector', ''),
    selected('clusterGroupSelector', 'group-label:'),
  ].filter((part) => part !== undefined);
  return parts.length === 0 ? undefined : parts.flat().sort();
}

function clusterOf(namespace: string, criteria: string[]): Pick<Release, 'cluster' | 'bySelector'> {
  const choice = criteria.join(',');
  // Fleet registers the cluster that it runs in as the only one of this namespace, in the group `default`.
  if (namespace === 'fleet-local' && criteria.every((it) => it === 'name:local' || it === 'group:default')) {
    return { cluster: LOCAL_CLUSTER };
  }
  if (criteria.length === 1 && choice.startsWith('name:')) {
    return { cluster: `fleet:${namespace}/${choice.slice('name:'.length)}` };
  }
  return { cluster: `fleet:${namespace}/{${choice}}`, bySelector: true };
}

function defaultName(objectName: string): ReleaseName {
  const name = fleetName(objectName);
  return { name, origin: `the default, the object's name${name === objectName ? '' : ', as Fleet rewrites it'}` };
}

/** How Fleet makes a release's name of a Bundle's, and a Bundle's name of a GitRepo's name and a path. */
export function fleetName(text: string): string {
  const md5 = (input: string, length: number): string => hash('md5', input).slice(0, length);
  const flat = text.replaceAll('/', '-');
  const marked = /[^a-z0-9-]/.test(flat) ? `${flat}-${md5(flat, 8)}` : flat;
  const clean =
    marked
      .toLowerCase()
      .replace(/[^a-z0-9]+/g, '-')
      .replace(/^-|-$/g, '') || md5(text, 24);
  return clean.length <= MAX_RELEASE_NAME ? clean : `${clean.slice(0, 47).replace(/-$/, '')}-${md5(clean, 5)}`;
}
