import { randomUUID } from 'node:crypto';
import { Agent } from 'undici';
import { SECRETS } from '../../src/api/built-in.ts';
import { type Secret, secretText } from '../../src/kube/secret-data.ts';
import type { Cluster } from './cluster.ts';
import { soon } from './tenant.ts';

/** A review as the API server would send it for this write. */
export function reviewOf(object: any, oldObject?: object) {
  const [group, version] = object.apiVersion.split('/');
  return {
    apiVersion: 'admission.k8s.io/v1',
    kind: 'AdmissionReview',
    request: {
      uid: randomUUID(),
      kind: { group, version, kind: object.kind },
      operation: oldObject ? 'UPDATE' : 'CREATE',
      namespace: object.metadata.namespace,
      userInfo: { username: 'someone' },
      object: { ...object, metadata: { uid: randomUUID(), ...object.metadata } },
      oldObject,
    },
  };
}

type Tls = { ca?: string; cert?: string; key?: string };

/** Posts straight to a replica, trusting only the CA in our Secret unless `tls` says otherwise. */
export async function reviewPoster(cluster: Cluster, tls: Tls = {}) {
  const secret = await cluster.admin.get<Secret>(
    SECRETS,
    { namespace: 'helm-tenancy', name: 'helm-tenancy-tls' },
    soon(),
  );
  const agent = new Agent({ allowH2: false, connect: { ca: secret && secretText(secret, 'ca.crt'), ...tls } });
  const origin = `https://127.0.0.1:${await cluster.port('webhook-0')}`;
  return {
    async post(path: string, body: string | object): Promise<{ status: number; response: any }> {
      const answer = await agent.request({
        origin,
        method: 'POST',
        path,
        headers: { 'content-type': 'application/json', host: 'helm-tenancy.helm-tenancy.svc' },
        body: typeof body === 'string' ? body : JSON.stringify(body),
      });
      return { status: answer.statusCode, response: ((await answer.body.json()) as any).response };
    },
    [Symbol.asyncDispose]: () => agent.destroy(),
  };
}

export async function postReview(cluster: Cluster, path: string, body: string | object, tls: Tls = {}) {
  await using poster = await reviewPoster(cluster, tls);
  return await poster.post(path, body);
}
