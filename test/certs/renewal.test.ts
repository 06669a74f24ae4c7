import { X509Certificate } from 'node:crypto';
import { expect, test } from 'vitest';
import { DAY_MS } from '../../src/certs/issue.ts';
import { renewed } from '../../src/certs/renewal.ts';

const NAME = 'helm-tenancy.helm-tenancy.svc';
const now = Date.UTC(2030, 0, 1);
const first = await renewed({ 'tls.crt': '', 'tls.key': '', 'ca.crt': '', 'ca.key': '' }, NAME, now);

test('an empty Secret gets a CA and a leaf for the Service, which are then kept', async () => {
  const leaf = new X509Certificate(first['tls.crt']);
  expect(leaf.verify(new X509Certificate(first['ca.crt']).publicKey)).toBe(true);
  expect(leaf.checkHost(NAME)).toBe(NAME);
  expect(await renewed(first, NAME, now + 200 * DAY_MS)).toBe(first);
});

test.each([
  ['is near expiry', first, NAME, now + 300 * DAY_MS],
  ['names another Service', first, 'other.svc', now],
  ['does not match its key', { ...first, 'tls.key': first['ca.key'] }, NAME, now],
])('a leaf that %s is replaced under the same CA', async (_, data, name, time) => {
  const next = await renewed(data, name, time);
  expect(next['tls.crt']).not.toBe(first['tls.crt']);
  expect(next['ca.crt']).toBe(first['ca.crt']);
});
