import { X509Certificate } from 'node:crypto';
import { expect, test } from 'vitest';
import { DAY_MS } from '../../src/certs/issue.ts';
import { renewed } from '../../src/certs/renewal.ts';

const NAME = 'helm-tenancy.helm-tenancy.svc';
const now = Date.UTC(2030, 0, 1);
const at = (days: number, more = {}) => ({ dnsName: NAME, now: now + days * DAY_MS, settled: false, ...more });
const first = await renewed({ 'tls.crt': '', 'tls.key': '', 'ca.crt': '', 'ca.key': '' }, at(0));

test('an empty Secret gets a CA and a leaf for the Service, which are then kept', async () => {
  const leaf = new X509Certificate(first['tls.crt']);
  expect(leaf.verify(new X509Certificate(first['ca.crt']).publicKey)).toBe(true);
  expect(leaf.checkHost(NAME)).toBe(NAME);
  expect(await renewed(first, at(200))).toBe(first);
});

test.each([
  ['is near expiry', first, at(300)],
  ['names another Service', first, at(0, { dnsName: 'other.svc' })],
  ['does not match its key', { ...first, 'tls.key': first['ca.key'] }, at(0)],
])('a leaf that %s is replaced under the same CA', async (_, data, circumstances) => {
  const next = await renewed(data, circumstances);
  expect(next['tls.crt']).not.toBe(first['tls.crt']);
  expect(next['ca.crt']).toBe(first['ca.crt']);
});

test('a CA near its end is replaced in three steps, each of which waits for the last to settle', async () => {
  const day = 3000;
  const old = await renewed(first, at(day));
  const both = await renewed(old, at(day));
  expect(both['tls.crt']).toBe(old['tls.crt']);
  expect(both['ca.crt'].match(/BEGIN/g)).toHaveLength(2);
  expect(await renewed(both, at(day))).toBe(both);

  const switched = await renewed(both, at(day, { settled: true }));
  expect(switched['ca.key']).toBe(both['next-ca.key']);
  expect(switched['ca.crt']).toContain(first['ca.crt']);
  expect(await renewed(switched, at(day))).toBe(switched);

  const done = await renewed(switched, at(day, { settled: true }));
  expect(done).toEqual({ ...switched, 'ca.crt': both['ca.crt'].replace(first['ca.crt'], '') });
  expect(new X509Certificate(done['tls.crt']).verify(new X509Certificate(done['ca.crt']).publicKey)).toBe(true);
  expect(await renewed(done, at(day, { settled: true }))).toBe(done);
});
