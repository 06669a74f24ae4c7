import type { KindEntry, TenancyPolicySpec } from '../api/tenancy-policy.ts';
import type { Adapter } from '../naming/adapter.ts';
import { ARGO_CD } from '../naming/adapters/argo-cd.ts';
import { CLUSTER_API } from '../naming/adapters/cluster-api.ts';
import { CROSSPLANE_CLUSTER, CROSSPLANE_NAMESPACED } from '../naming/adapters/crossplane.ts';
import { customAdapter } from '../naming/adapters/custom.ts';
import { FLEET_BUNDLE, FLEET_HELM_OP } from '../naming/adapters/fleet.ts';
import { FLUX } from '../naming/adapters/flux.ts';
import { HELM_CRD } from '../naming/adapters/helm-crd.ts';
import { helmOperator } from '../naming/adapters/helm-operator.ts';
import { K0S } from '../naming/adapters/k0s.ts';
import { K3S } from '../naming/adapters/k3s.ts';
import { digest } from '../naming/digest.ts';
import { type GovernedKind, isOurKind, sameType, typeOf } from '../naming/governed-kind.ts';
import { LOCAL_CLUSTER } from '../naming/key.ts';
import { inField, PolicyError } from './expression-error.ts';
import { type Path, parsePath } from './path-expression.ts';
import { parseType, type TypeExpression } from './type-expression.ts';

const HELM_OPERATOR = helmOperator();
const BUILT_IN = [
  HELM_CRD,
  FLUX,
  HELM_OPERATOR,
  K3S,
  CROSSPLANE_CLUSTER,
  CROSSPLANE_NAMESPACED,
  ARGO_CD,
  K0S,
  CLUSTER_API,
  FLEET_BUNDLE,
  FLEET_HELM_OP,
];

/** A stored policy may describe these by `paths`, from before they were built in, and keeps that meaning. */
const ONCE_CUSTOM = [K0S, CLUSTER_API, FLEET_BUNDLE, FLEET_HELM_OP];

const LOCAL_ALIASES = [
  'argocd:in-cluster',
  'argocd:https://kubernetes.default.svc',
  // A Release does not say where its provider config leads. The default one is usually this cluster.
  'providerconfig:default',
  'clusterproviderconfig:default',
];
const CLUSTER_REFERENCE = /^(secret|configmap|argocd|providerconfig|clusterproviderconfig|fleet|custom):./;

/** The governed kinds, ours first. */
export function compileKinds(
  { kinds = [] }: TenancyPolicySpec,
  aliases: Map<string, string>,
  underTiller: boolean,
): GovernedKind[] {
  const entries = new Map<string, { adapter: Adapter; entry: Partial<KindEntry> }>(
    BUILT_IN.map((adapter) => [typeOf(adapter), { adapter, entry: {} }]),
  );
  for (const [index, entry] of kinds.entries()) {
    const field = `spec.kinds[${index}]`;
    const type = inField(`${field}.type`, () => parseType(entry.type));
    if (entries.get(typeOf(type))?.entry.type !== undefined) {
      throw new PolicyError(`${field}.type: ${typeOf(type)} is listed twice`);
    }
    if (underTiller && isOurKind(type) && entry.clusterWideNames === false) {
      throw new PolicyError(`${field}.clusterWideNames: Tiller's release names are cluster-wide, so it must stay true`);
    }
    entries.set(typeOf(type), { adapter: adapterFor(type, entry, field), entry });
  }
  return [...entries.values()]
    .filter(({ entry }) => entry.enabled !== false)
    .map(({ adapter, entry }) => govern(adapter, entry, isOurKind(adapter) ? new Map() : aliases));
}

export function compileAliases({ clusterAliases: entries = [] }: TenancyPolicySpec): Map<string, string> {
  const aliases = new Map(LOCAL_ALIASES.map((alias) => [alias, LOCAL_CLUSTER]));
  for (const [index, { alias, cluster }] of entries.entries()) {
    const field = `spec.clusterAliases[${index}].alias`;
    if (!CLUSTER_REFERENCE.test(alias)) {
      throw new PolicyError(`${field}: expected a reference such as secret:namespace/name or argocd:name`);
    }
    if (entries.findIndex((other) => other.alias === alias) !== index) throw new PolicyError(`${field}: listed twice`);
    aliases.set(alias, cluster);
  }
  return aliases;
}

function adapterFor(type: TypeExpression, entry: KindEntry, field: string): Adapter {
  const refuse = (name: keyof KindEntry, problem: string): never => {
    throw new PolicyError(`${field}.${name}: ${problem}`);
  };
  const builtIn = BUILT_IN.find((adapter) => sameType(adapter, type));
  if (entry.defaultHelmVersion !== undefined && builtIn !== HELM_OPERATOR) {
    refuse('defaultHelmVersion', `only ${typeOf(HELM_OPERATOR)} has this setting`);
  }
  if (builtIn === undefined || (ONCE_CUSTOM.includes(builtIn) && entry.paths !== undefined)) {
    return compileCustom(type, entry, field);
  }

  if (type.version !== undefined) refuse('type', `a built-in kind is governed in every version; write ${typeOf(type)}`);
  for (const name of ['paths', 'defaultToObjectName'] as const) {
    if (entry[name] !== undefined) refuse(name, `${typeOf(type)} is built in, and its names are known`);
  }
  if (isOurKind(type) && entry.enabled === false) refuse('enabled', 'this kind is always governed; use mode: Audit');
  return builtIn === HELM_OPERATOR ? helmOperator(entry.defaultHelmVersion) : builtIn;
}

function compileCustom(type: TypeExpression, entry: KindEntry, field: string): Adapter {
  const { paths, defaultToObjectName = type.group !== '' } = entry;
  if (type.group === '' && type.kind !== 'ConfigMap' && type.kind !== 'Secret') {
    throw new PolicyError(`${field}.type: a Kind alone means the core group; write group/${type.kind}`);
  }
  if (type.group === 'helm-tenancy.dev') throw new PolicyError(`${field}.type: this kind describes no release`);
  if (paths === undefined) {
    const builtIn = BUILT_IN.map(typeOf).join(', ');
    throw new PolicyError(`${field}.paths: required, because ${typeOf(type)} is none of the built-in ${builtIn}`);
  }
  if (type.group === '' && (defaultToObjectName || paths.releaseName.includes('*'))) {
    throw new PolicyError(
      `${field}.paths.releaseName: a ${type.kind} must name its release in one field, with no default`,
    );
  }
  const parse = (name: string, text: string): Path =>
    inField(`${field}.paths.${name}`, () => parseFieldPath(name, text));
  const parsed = Object.fromEntries(Object.entries(paths).map(([name, text]) => [name, parse(name, text)]));
  const releaseName = parse('releaseName', paths.releaseName);
  return customAdapter({ ...type, defaultToObjectName, paths: { ...parsed, releaseName } });
}

function parseFieldPath(name: string, text: string): Path {
  const path = parsePath(text);
  if (path[0] === 'status') throw new PolicyError('admission does not see status writes; use a field of the spec');
  if (path[0] === '*' || (path[0] === 'metadata' && path[1] === '*'))
    throw new PolicyError('name a field before the *');
  if (name === 'keepsRelease' && path.includes('*')) throw new PolicyError('expected one field, with no *');
  return path;
}

function govern(adapter: Adapter, entry: Partial<KindEntry>, aliases: Map<string, string>): GovernedKind {
  const { mode, clusterWideNames = false, controllers = [], paths, defaultToObjectName, defaultHelmVersion } = entry;
  const namespaced = isOurKind(adapter) && entry.clusterWideNames === false;
  const scope = namespaced ? 'namespaced' : clusterWideNames;
  const naming = [adapter.version, scope, paths, defaultToObjectName, defaultHelmVersion, [...aliases]];
  return {
    ...adapter,
    id: `${typeOf(adapter)}@${digest(JSON.stringify(naming), 12)}`,
    mode,
    clusterWideNames: entry.clusterWideNames,
    releasesOf: (object) =>
      adapter.releasesOf(object).map((release) => ({
        ...release,
        cluster: aliases.get(release.cluster) ?? release.cluster,
        clusterWide: !namespaced && (release.clusterWide === true || clusterWideNames),
      })),
    writers: (object) => [
      ...adapter.writers(object),
      ...controllers.map((glob) => glob.replaceAll('{namespace}', object.metadata.namespace ?? '')),
    ],
  };
}
