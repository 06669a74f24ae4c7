import { once } from 'node:events';
import { chmodSync, mkdirSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer as createPlainServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { stringify } from 'yaml';
import { issueAuthority, issueLeaf } from '../../src/certs/issue.ts';
import { KubeClient } from '../../src/kube/client.ts';
import { loadCredentials } from '../../src/kube/credentials.ts';
import { environmentProxy } from '../../src/kube/environment-proxy.ts';
import { Transport } from '../../src/kube/transport.ts';
import { httpProxy } from '../lab/http-proxy.ts';
import { soon } from '../lab/tenant.ts';
import { clusterTool, PROGRAM } from '../lab/tools.ts';

const folder = mkdtempSync(join(tmpdir(), 'helm-tenancy-kubeconfig-'));
const authority = await issueAuthority(Date.now());
const leaf = await issueLeaf(authority, 'api.invalid', Date.now());
afterEach(() => void vi.unstubAllEnvs());

function write(name: string, content: string | object): string {
  const path = join(folder, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, typeof content === 'string' ? content : stringify(content));
  return path;
}

const configOf = (name: string, cluster: object, user: object = {}) => ({
  clusters: [{ name, cluster }],
  users: [{ name, user }],
  contexts: [{ name, context: { cluster: name, user: name, namespace: `in-${name}` } }],
  'current-context': name,
});
const kubectl = (...args: string[]) => execa(clusterTool('kubectl'), args, { env: { HOME: folder } });

/** A TLS server that notes its requests, and a kubeconfig for it whose paths are relative. */
async function apiServer(
  user: object,
  cluster = {},
  answer = (response: ServerResponse): unknown => response.end('{}'),
) {
  const requests: IncomingMessage[] = [];
  const server = createServer(leaf, (request, response) => {
    requests.push(request);
    answer(response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  write('ca.crt', authority.cert);
  const entry = { server: `https://${host}`, 'certificate-authority': 'ca.crt', 'tls-server-name': 'api.invalid' };
  const kubeconfig = write('config', configOf('lab', { ...entry, ...cluster }, user));
  const transport = new Transport(loadCredentials({ kubeconfig }));
  onTestFinished(() => transport.close());
  const kube = new KubeClient(transport);
  const call = (client = kube, signal = soon()) => client.call({ method: 'POST', path: '/it', body: {}, signal });
  return { host, kubeconfig, kube, call, requests };
}

test("an auth provider's token is sent", async () => {
  const claims = Buffer.from(JSON.stringify({ exp: Date.now() / 1000 + 3600 })).toString('base64url');
  const { call, requests } = await apiServer({
    'auth-provider': { name: 'oidc', config: { 'id-token': `e30.${claims}.sign` } },
  });
  await call();
  expect(requests[0]?.headers.authorization).toBe(`Bearer e30.${claims}.sign`);
});

describe('the cluster is the one that kubectl picks', () => {
  const staging = configOf('staging', { server: 'https://127.0.0.1:1' });
  const production = configOf('production', { server: 'https://127.0.0.1:2' });
  const files: Record<string, string | object> = {
    staging,
    production,
    copy: configOf('staging', { server: 'https://127.0.0.1:3' }),
    'no-current': { ...staging, 'current-context': '' },
    'only-current': { 'current-context': 'production', clusters: null },
    empty: '',
    comment: '# nothing yet\n',
    windows: `\ufeff${stringify(staging).replaceAll('\n', '\r\n')}`,
  };
  for (const [name, content] of Object.entries(files)) write(name, content);

  test.each<[string, string?]>([
    ['staging:production'],
    ['staging:production', 'production'],
    ['copy:staging'],
    ['no-current:production'],
    ['only-current:staging:production'],
    ['missing::empty:comment:windows:windows'],
  ])('with KUBECONFIG=%s and the context %s', async (list, context) => {
    vi.stubEnv('KUBECONFIG', list.replace(/[^:]+/g, `${folder}/$&`));
    const format = '-o=jsonpath={.current-context} {..server} {..namespace}';
    const { stdout } = await kubectl('config', 'view', '--minify', `--context=${context ?? ''}`, format);
    const ours = loadCredentials({ context });
    expect(`${ours.context} ${ours.server} ${ours.namespace}`).toBe(stdout);
  });

  test.each([
    [{ ...staging, 'current-context': 'gone' }, 'has no context "gone"'],
    [{ ...staging, clusters: [] }, 'no server for the cluster "staging"'],
    [{ ...staging, 'current-context': null }, 'has no current context'],
    [configOf('a', { server: '127.0.0.1:1' }), 'is not a URL'],
    [configOf('a', { server: 'https://127.0.0.1:1', 'proxy-url': 'secret' }), 'the proxy of context "a"'],
    [{ users: 'secret' }, 'config.users'],
    ['token: [secret\n}', 'not valid YAML at line 2'],
  ])('%j is refused without being quoted', (content, message) => {
    const load = () => loadCredentials({ kubeconfig: write('bad', content) });
    expect(load).toThrow(message);
    expect(load).not.toThrow('secret');
  });

  test('a command that changes something says so before its first call', async () => {
    const { host, kubeconfig, requests } = await apiServer({}, {}, (response) => response.writeHead(403).end());
    const env = { KUBECONFIG: `${kubeconfig}:${folder}/production` };
    const { stdout } = await execa(process.execPath, [PROGRAM, 'uninstall', '-n', 'other'], { env, reject: false });
    expect(stdout).toBe(`Context "lab", server https://${host}`);
    expect(requests[0]?.url).toContain('/namespaces/other/');
  });
});

describe('the server is told what kubectl tells it', () => {
  const identity = ({ headersDistinct }: IncomingMessage) =>
    Object.entries(headersDistinct)
      .filter(([name]) => /^(impersonate|authorization)/.test(name))
      .toSorted(([a], [b]) => a.localeCompare(b));
  const as = { as: 'ops', 'as-uid': '7', 'as-groups': ['a', 'b'], 'as-user-extra': { 'example.com/why': ['c', 'd'] } };

  test.each([
    { token: 'own', ...as },
    { tokenFile: 'token' },
    { username: 'user', password: 'password' },
    { token: 'own', exec: { apiVersion: 'client.authentication.k8s.io/v1beta1', command: 'false' } },
  ])('for the user %j', async (user) => {
    write('token', 'from-a-file\n');
    const { kubeconfig, call, requests } = await apiServer(user);
    await kubectl('get', '--raw=/it', `--kubeconfig=${kubeconfig}`);
    await call();
    expect(identity(requests.at(-1)!)).toEqual(identity(requests[0]!));
    expect(identity(requests[0]!)).not.toEqual([]);
  });

  test("but a call as someone else has none of the kubeconfig's groups", async () => {
    const { kube, call, requests } = await apiServer(as);
    await call(kube.as('deployer'));
    expect(identity(requests[0]!)).toEqual([['impersonate-user', ['deployer']]]);
  });
});

describe('a credential plugin', () => {
  const apiVersion = 'client.authentication.k8s.io/v1';
  const exec = { apiVersion, command: './bin/plugin', interactiveMode: 'IfAvailable' };
  const printing = `echo '{"apiVersion":"${apiVersion}","kind":"ExecCredential","status":{"token":"'$1$WHO$$'"}}'`;
  const plugin = (script: string) => chmodSync(write('bin/plugin', `#!/bin/sh\n${script}\n`), 0o755);

  test.each([true, false])(
    'gets the KUBERNETES_EXEC_INFO of kubectl (provideClusterInfo: %s)',
    async (provideClusterInfo) => {
      plugin(`echo "$KUBERNETES_EXEC_INFO" >${folder}/info; ${printing}`);
      const user = { exec: { ...exec, provideClusterInfo, args: ['a-'], env: [{ name: 'WHO', value: 'b-' }] } };
      const extensions = [{ name: 'client.authentication.k8s.io/exec', extension: { audience: 'lab' } }];
      const { kubeconfig, call, requests } = await apiServer(user, { extensions });
      const info = () => JSON.parse(readFileSync(join(folder, 'info'), 'utf8'));
      await call();
      const ours = info();
      await kubectl('get', '--raw=/it', `--kubeconfig=${kubeconfig}`);
      expect(ours).toEqual(info());
      expect(requests[0]?.headers.authorization).toMatch(/^Bearer a-b-\d+$/);
    },
  );

  test('runs again only once its token has been refused', async () => {
    plugin(printing);
    const statuses = [200, 401, 200];
    const { call, requests } = await apiServer({ exec }, {}, (it) => it.writeHead(statuses.shift()!).end('{}'));
    for (let n = 0; n < 3; n += 1) await call().catch(() => undefined);
    const [first, second, third] = requests.map(({ headers }) => headers.authorization);
    expect([second === first, third === first]).toEqual([true, false]);
  });

  test.each([
    ['echo secret; exit 3', {}, 'failed (exit code 3)'],
    ['echo secret', {}, 'printed no ExecCredential'],
    ['', { command: './missing', installHint: 'Install it.' }, 'was not found. Install it.'],
    ['', { interactiveMode: 'Always' }, 'needs a terminal'],
  ])('that does %j with %j is said to have failed', async (script, more, cause) => {
    plugin(script);
    const { message } = (await (await apiServer({ exec: { ...exec, ...more } })).call().catch((it) => it)) as Error;
    expect(message).toContain(cause);
    expect(message).not.toContain('secret');
  });
});

test('an http:// server is called, and like kubectl we send it no credential', async () => {
  const authorizations: unknown[] = [];
  const server = createPlainServer(({ headers }, response) => {
    authorizations.push(headers.authorization);
    response.end('{}');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const { call, kubeconfig } = await apiServer({ token: 's3cret' }, { server: url });
  await call();
  await kubectl('get', '--raw=/it', `--kubeconfig=${kubeconfig}`);
  expect(authorizations).toEqual([undefined, undefined]);
});

test("proxy-url carries the calls, which still need the cluster's CA", async () => {
  const proxy = await httpProxy();
  const { host, call } = await apiServer({}, { 'proxy-url': `http://${proxy.host}` });
  await call();
  expect(proxy.asked.map(({ target }) => target)).toEqual([host]);
  const untrusted = await apiServer({}, { 'proxy-url': `http://${proxy.host}`, 'certificate-authority': null });
  await expect(untrusted.call()).rejects.toThrow('certificate');
});

test.each([
  ['api.example.com', '', true],
  ['api.example.com', 'example.org, Example.com', false],
  ['example.com', '.example.com', true],
  ['api.example.com', '*.example.com', false],
  ['api.example.com:6443', 'example.com:443', true],
  ['api.example.com', '*', false],
  ['192.0.2.1', '192.0.2.0/24', false],
  ['192.0.2.1', '192.0.2.128/25,192.0.2.0/99', true],
  ['[2001:db8::1]', '2001:db8::/32', false],
  ['127.0.0.9:6443', '', false],
  ['localhost', '', false],
])('HTTPS_PROXY serves %s under NO_PROXY=%j: %s', (host, NO_PROXY, proxied) => {
  const proxy = environmentProxy(new URL(`https://${host}`), { https_proxy: 'proxy:3128', NO_PROXY });
  expect(proxy).toBe(proxied ? 'http://proxy:3128' : undefined);
});

describe("the API server's 429", () => {
  const busy = (times: number, headers: object) => (response: ServerResponse) =>
    (times-- > 0 ? response.writeHead(429, { ...headers }) : response).end('{}');

  test('is waited out', async () => {
    const { call, requests } = await apiServer({}, {}, busy(1, { 'retry-after': 1 }));
    const started = performance.now();
    await call();
    expect([requests.length, performance.now() - started > 990]).toEqual([2, true]);
  });

  test.each([
    [{ 'retry-after': 0 }, 11],
    [{ 'retry-after': 3600 }, 1],
    [{}, 1],
  ])('with %j fails after %i requests', async (headers, count) => {
    const { call, requests } = await apiServer({}, {}, busy(99, headers));
    await expect(call()).rejects.toMatchObject({ code: 429 });
    expect(requests).toHaveLength(count);
  });

  test("does not outlast the caller's deadline", async () => {
    const { kube, call } = await apiServer({}, {}, busy(1, { 'retry-after': 50 }));
    await expect(call(kube, AbortSignal.timeout(300))).rejects.toMatchObject({ code: 0 });
  }, 10_000);
});
