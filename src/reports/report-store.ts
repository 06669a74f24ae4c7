import { CRDS } from '../api/built-in.ts';
import { apiVersionOf, type KubeObject, type ObjectMeta, type Resource, typeMetaOf } from '../api/object.ts';
import { type KubeClient, pathOf } from '../kube/client.ts';
import { ignoring } from '../kube/errors.ts';
import { Reflector } from '../kube/reflector.ts';
import { MANAGED_BY } from '../manifest/ownership.ts';
import { SOURCE } from './findings.ts';
import type { Watching } from './sources.ts';

/** In order of preference, and in the versions that Policy Reporter reads. */
export const REPORT_KINDS: Resource[] = [
  { group: 'openreports.io', version: 'v1alpha1', kind: 'Report', plural: 'reports', namespaced: true },
  { group: 'wgpolicyk8s.io', version: 'v1alpha2', kind: 'PolicyReport', plural: 'policyreports', namespaced: true },
];

const DIGEST_ANNOTATION = 'helm-tenancy.dev/digest';

/** Our reports of one kind. Each carries a digest of what it was made from, so that a restart rewrites none. */
export class ReportStore {
  readonly #kube: KubeClient;
  readonly #resource: Resource;
  readonly reports: Reflector<KubeObject>;

  constructor(resource: Resource, watching: Watching) {
    this.#kube = watching.kube;
    this.#resource = resource;
    this.reports = new Reflector({
      ...watching,
      resource,
      selection: { metadataOnly: true, fieldSelector: `metadata.name=${SOURCE}` },
      slim: ({ apiVersion, kind, metadata: { namespace, name, resourceVersion, annotations } }) => {
        const digest = annotations?.[DIGEST_ANNOTATION]?.slice(0, 32) ?? '';
        return { apiVersion, kind, metadata: { namespace, name, resourceVersion }, digest };
      },
    });
  }

  get namespaces(): Set<string> {
    return new Set(this.reports.values().map(({ metadata }) => metadata.namespace ?? ''));
  }

  has(namespace: string, digest: string): boolean {
    return this.reports.get({ namespace, name: SOURCE })?.['digest'] === digest;
  }

  /** `crd`, which is one of ours, owns the report, so that the report goes when our CRDs do. */
  async write(
    { namespace, digest, crd }: { namespace: string; digest: string; crd: ObjectMeta | undefined },
    report: object,
    signal: AbortSignal,
  ): Promise<void> {
    const { kind } = this.#resource;
    const metadata = {
      namespace,
      name: SOURCE,
      labels: { [MANAGED_BY]: SOURCE },
      annotations: { [DIGEST_ANNOTATION]: digest },
      ownerReferences: crd && [{ ...typeMetaOf(CRDS), name: crd.name, uid: crd.uid }],
    };
    await this.#kube.call({
      method: 'PATCH',
      path: `${pathOf(this.#resource, metadata)}?fieldManager=${SOURCE}&force=true`,
      headers: { 'content-type': 'application/apply-patch+yaml' },
      body: {
        apiVersion: apiVersionOf(this.#resource),
        kind,
        metadata,
        ...(kind === 'Report' && { source: SOURCE }),
        ...report,
      },
      signal,
    });
  }

  async delete(namespace: string, signal: AbortSignal): Promise<void> {
    await this.#kube.delete(this.#resource, { namespace, name: SOURCE }, signal).catch(ignoring(404));
  }
}
