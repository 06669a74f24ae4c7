/** The ServiceAccount, in each tenant's namespace, whose rights bound what that tenant's charts can do. */
export const DEPLOYER = 'helm-tenancy-deployer';

export function deployerUser(namespace: string): string {
  return `system:serviceaccount:${namespace}:${DEPLOYER}`;
}

/** The user extra by which the admission policies in manifests/default know whom the deployer is acting for. */
export const RELEASE_EXTRA = 'helm-tenancy.dev/release';

export function releaseExtra({ namespace, name }: { namespace: string; name: string }): Record<string, string> {
  // It travels in a header, and an object that predates the webhook can have any name. A valid one stays as it is.
  return { [RELEASE_EXTRA]: `${namespace}/${encodeURIComponent(name).slice(0, 63)}` };
}

/** The command that gives `namespace`'s deployer a ClusterRole in `target`, or everywhere without one. */
export function grantCommand(namespace: string, role: string, target?: string): string {
  // One deployer may need several roles in one place, and each binding its own name.
  const binding = `${DEPLOYER}-${namespace}-${role} --clusterrole=${role} --serviceaccount=${namespace}:${DEPLOYER}`;
  return target === undefined
    ? `kubectl create clusterrolebinding ${binding}`
    : `kubectl create rolebinding ${binding} --namespace=${target}`;
}

/** Ends a message about a right that the deployer of this HelmRelease lacks. */
export function grantAdvice(namespace: string, name: string): string {
  return `An admin grants all that this release needs with: helm-tenancy grant ${name} -n ${namespace} | kubectl apply -f -`;
}
