// node peer-webhook.ts PORT TLS_FOLDER [KUBECONFIG]. It allows everything; with a kubeconfig, after one write per create.
import { readFileSync } from 'node:fs';
import { fastify } from 'fastify';
import { RELEASE_CLAIMS } from '../../src/api/release-claim.ts';

const [port, folder, kubeconfig] = process.argv.slice(2);

async function connect() {
  const { loadCredentials } = await import('../../src/kube/credentials.ts');
  const { Transport } = await import('../../src/kube/transport.ts');
  const { KubeClient } = await import('../../src/kube/client.ts');
  return new KubeClient(new Transport(loadCredentials({ kubeconfig })));
}

const kube = kubeconfig === undefined ? undefined : await connect();
const app = fastify({ https: { cert: readFileSync(`${folder}/tls.crt`), key: readFileSync(`${folder}/tls.key`) } });
app.post('/:phase', async ({ url, body }) => {
  const { apiVersion, kind, request } = body as any;
  if (kube && url.startsWith('/validate') && request.operation === 'CREATE') {
    const name = `${request.namespace}-${request.name}`;
    const spec = {
      cluster: 'local',
      scope: '*',
      releaseName: name,
      holder: `helm.bitnami.com/HelmRelease/${request.namespace}/${request.name}`,
    };
    await kube.create(RELEASE_CLAIMS, { metadata: { name }, spec }, new AbortController().signal);
  }
  return { apiVersion, kind, response: { uid: request.uid, allowed: true } };
});
await app.listen({ host: '127.0.0.1', port: Number(port) });
