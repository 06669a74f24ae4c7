import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import type { RepositoryAccess } from '../../src/charts/download.ts';
import { chartFetcher } from '../../src/charts/fetcher.ts';
import { MAX_ARCHIVE_BYTES, MIB } from '../../src/charts/limits.ts';
import { HelmProgram } from '../../src/engines/helm/program.ts';
import { helmVersionPicker } from '../../src/engines/helm/versions.ts';
import { repositoryUrl } from '../../src/policy/repository-url.ts';
import { ChartRepository } from '../lab/chart-repository.ts';
import { soon } from '../lab/tenant.ts';
import { HELM } from '../lab/tools.ts';

const work = mkdtempSync(join(tmpdir(), 'helm-tenancy-fetch-'));
afterAll(() => rmSync(work, { recursive: true }));

async function repository(...versions: string[]): Promise<ChartRepository> {
  const it = await new ChartRepository().listen();
  onTestFinished(() => it.close());
  for (const version of versions) await it.publish('app', {}, version);
  return it;
}

/** A fetcher with an empty cache, which resolves to the version of the chart it got. */
function fetcher(helm: 3 | 4 = 4) {
  const fetchChart = chartFetcher(helmVersionPicker(new HelmProgram(HELM[helm], work)));
  return async (url: string, version = '1.0.0', more: Partial<RepositoryAccess> = {}): Promise<string> => {
    const access = { origin: new URL(url).origin, allowedAddresses: [{ address: '127.0.0.1', prefix: 32 }], ...more };
    const { files } = await fetchChart({ repository: repositoryUrl(url), name: 'app', version, access }, soon());
    return parse(String(files.get('Chart.yaml'))).version;
  };
}

function redirect(from: ChartRepository, to: string): void {
  from.intercept = (request, response) => Boolean(response.writeHead(302, { location: to + request.url }).end());
}

test.each([3, 4] as const)('versions and ranges are read as Helm %i reads them', async (helm) => {
  const { url } = await repository('1.2.3', '1.10', 'v1.4.0', '3.0.0-rc.1', '2.0.0', '1.0.0');
  const fetch = fetcher(helm);
  const expected = {
    '': '2.0.0',
    '1.10': '1.10',
    '1.4.0': 'v1.4.0',
    'v1.2.3': '1.2.3',
    '>=1.0.0, <1.4.0': '1.2.3',
    '^1': '1.10',
    '!=2.0.0': '1.10',
    '>=1.0.0-0': '3.0.0-rc.1',
  };
  for (const [range, version] of Object.entries(expected)) expect(await fetch(url, range), range).toBe(version);
  await expect(fetch(url, '9.x')).rejects.toThrow('no version that matches "9.x"');
  await expect(fetch(url, '--help')).rejects.toMatchObject({ reason: 'InvalidSpec' });
});

test.each(['/stable', '/stable/'])(
  'a relative chart URL resolves below %s, in an index saved on Windows too',
  async (path) => {
    const it = await repository('1.0.0');
    it.files.set('/stable/index.yaml', Buffer.from(`\ufeff${it.index().replaceAll('\n', '\r\n')}`));
    it.files.set('/stable/app-1.0.0.tgz', it.files.get('/app-1.0.0.tgz')!);
    await fetcher()(it.url + path);
    expect(it.requests.map((request) => request.path)).toEqual(['/stable/index.yaml', '/stable/app-1.0.0.tgz']);
  },
);

test('an archive that does not match its digest is refused', async () => {
  const it = await repository('1.0.0', '2.0.0');
  it.files.set('/app-1.0.0.tgz', it.files.get('/app-2.0.0.tgz')!);
  await expect(fetcher()(it.url)).rejects.toThrow('does not match the digest');
});

test('a server without TLS is said to be one', async () => {
  const { url } = await repository('1.0.0');
  await expect(fetcher()(url.replace('http', 'https'))).rejects.toThrow('does not speak TLS');
});

test('a page that is no index is refused without being quoted', async () => {
  const it = await repository();
  it.files.set('/index.yaml', Buffer.from('internal: [secret\n}'));
  await expect(fetcher()(it.url)).rejects.toThrow(/usable repository index: it is not valid YAML at line 2\.$/);
});

describe('credentials', () => {
  const authorization = 'Bearer token';

  test('follow neither a redirect nor an index entry to another port', async () => {
    const [redirecting, listing, other] = [await repository(), await repository('1.0.0'), await repository('1.0.0')];
    redirect(redirecting, other.url);
    listing.entries['app'] = [{ ...other.entries['app']![0]!, urls: [`${other.url}/app-1.0.0.tgz`] }];
    for (const { url } of [redirecting, listing]) await fetcher()(url, '1.0.0', { authorization });
    expect([...redirecting.requests, ...listing.requests].map((it) => it.authorization)).toEqual(
      Array(3).fill(authorization),
    );
    expect(other.requests.map((it) => it.authorization)).toEqual(Array(3).fill(undefined));
  });

  test('what they fetched is cached for them alone', async () => {
    const it = await repository('1.0.0');
    it.intercept = ({ headers }, response) =>
      headers.authorization !== authorization && Boolean(response.writeHead(401).end());
    const fetch = fetcher();
    for (let n = 0; n < 3; n += 1) await fetch(it.url, '1.0.0', { authorization });
    expect(it.requests).toHaveLength(2);
    await expect(fetch(it.url)).rejects.toThrow('HTTP 401');
    await expect(fetch(it.url, '1.0.0', { authorization: 'Bearer other' })).rejects.toThrow('HTTP 401');
  });
});

describe('the address guard', () => {
  test.each(['127.0.0.1', 'localhost', '0x7f.1', '[::ffff:127.0.0.1]'])(
    'refuses %s before connecting',
    async (host) => {
      const it = await repository('1.0.0');
      await expect(fetcher()(it.url.replace('127.0.0.1', host), '1.0.0', { allowedAddresses: [] })).rejects.toThrow(
        'allowedAddresses',
      );
      expect(it.requests).toEqual([]);
    },
  );

  test('applies to redirects and index entries', async () => {
    const [redirecting, listing] = [await repository(), await repository('1.0.0')];
    const unlisted = listing.url.replace('127.0.0.1', '127.0.0.2');
    redirect(redirecting, unlisted);
    listing.entries['app']![0]!.urls = [`${unlisted}/app-1.0.0.tgz`];
    for (const { url } of [redirecting, listing])
      await expect(fetcher()(url)).rejects.toThrow('127.0.0.2 is a loopback');
    listing.entries['app']![0]!.urls = ['file:///app-1.0.0.tgz'];
    await expect(fetcher()(listing.url)).rejects.toThrow('only http and https');
  });
});

describe('limits', () => {
  test('a redirect loop ends', async () => {
    const it = await repository();
    redirect(it, it.url);
    await expect(fetcher()(it.url)).rejects.toThrow('redirects more than 5 times');
  });

  test.each([true, false])('an archive over the limit is refused (length announced: %s)', async (announced) => {
    const it = await repository('1.0.0');
    it.intercept = ({ url }, response) => {
      if (url === '/index.yaml') return false;
      response.writeHead(200, announced ? { 'content-length': 2 * MAX_ARCHIVE_BYTES } : {});
      response.write(Buffer.alloc(announced ? 1 : MAX_ARCHIVE_BYTES + 1));
      return true;
    };
    await expect(fetcher()(it.url)).rejects.toThrow('larger than the limit of 20 MiB');
  });
});

test('a version that was published a moment ago is found, exactly or by range', async () => {
  const it = await repository('1.0.0');
  const fetch = fetcher();
  await fetch(it.url);
  await it.publish('app', {}, '1.1.0');
  expect(await fetch(it.url, '1.1.0')).toBe('1.1.0');
  await it.publish('app', {}, '1.2.0');
  expect(await fetch(it.url, '^1')).toBe('1.2.0');
});

test('a 30 MB index works, and is fetched once for many releases', async () => {
  const it = await repository('1.0.0');
  const entry = (n: number) =>
    `    - version: 1.0.${n}\n      description: ${'A chart of no interest. '.repeat(20)}\n      keywords:\n${'        - keyword\n'.repeat(20)}      urls:\n        - filler.tgz\n`;
  const index = Buffer.from(`${it.index()}  filler:\n${Array.from({ length: 35_000 }, (_, n) => entry(n)).join('')}`);
  expect(index.length).toBeGreaterThan(30 * MIB);
  it.files.set('/index.yaml', index);
  const fetch = fetcher();
  await Promise.all(Array.from({ length: 10 }, () => fetch(it.url)));
  expect(await fetch(it.url, '^1')).toBe('1.0.0');
  expect(it.requests.map(({ path }) => path)).toEqual(['/index.yaml', '/app-1.0.0.tgz']);
});
