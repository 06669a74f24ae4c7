import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { DNS_SUBDOMAIN } from '../../src/api/fields.ts';
import { claimNameOf } from '../../src/naming/key.ts';
import { markOf } from '../../src/naming/owner-mark.ts';
import { defaultReleaseName, effectiveReleaseName, releaseNameProblem } from '../../src/naming/release-name.ts';

const object = (name: string, spec: object = {}) => ({
  apiVersion: '',
  kind: 'HelmRelease',
  metadata: { namespace: 'team-a', name },
  spec,
});

test.each([
  [{}, 'team-a-db', /default/],
  [{ releaseName: '' }, 'team-a-db', /default/],
  [{ releaseName: 'team-a-db' }, 'team-a-db', /default/],
  [{ releaseName: 'shared' }, 'shared', /spec.releaseName/],
])('spec %j names the release %s', (spec, name, origin) => {
  expect(effectiveReleaseName(object('db', spec))).toEqual({ name, origin: expect.stringMatching(origin) });
});

test('a default is cut only past 53 characters', () => {
  expect(defaultReleaseName('a', 'b'.repeat(51))).toBe(`a-${'b'.repeat(51)}`);
  expect(defaultReleaseName('a', 'b'.repeat(52))).toMatch(/^a-b{38}-[0-9a-f]{12}$/);
  expect(defaultReleaseName('a', 'b'.repeat(52))).not.toBe(defaultReleaseName('a', 'b'.repeat(53)));
});

test('every default is a valid Helm name, wherever the cut falls', async () => {
  const name = fc.array(fc.stringMatching(/^[a-z0-9]([-a-z0-9]{0,6}[a-z0-9])?$/), {
    minLength: 1,
    maxLength: 28,
    size: 'max',
  });
  for (const parts of await fc.sample(name, { seed: 1, numRuns: 2000 })) {
    expect(releaseNameProblem(defaultReleaseName('team', parts.join('.')))).toBeUndefined();
  }
});

test.each(['Upper', 'under_score', '-lead', 'trail-', 'a..b', 'a.-b', 'a\n', '--set=x', 'a'.repeat(54)])(
  '%j is no release name',
  (name) => {
    expect(releaseNameProblem(name)).toBeDefined();
  },
);

test('stored names never change', () => {
  // Expected values from sha256sum.
  expect(defaultReleaseName('payments-production-eu-west-1', 'checkout-service-postgresql-ha')).toBe(
    'payments-production-eu-west-1-checkout-s-b9fe1381afe5',
  );
  expect(claimNameOf({ cluster: 'local', scope: '*', releaseName: 'team-a-mydb' })).toBe(
    'team-a-mydb.87736fe4a09900be5a0caa215a4ba72c',
  );
  expect(markOf(object('x'.repeat(64))).name).toBe(`${'x'.repeat(30)}_7ce100971f64e7001e8fe5a51973ecdf`);
});

test('keys that would join to the same text have different claims, each with a valid name', () => {
  const keys = [
    ['team-a', 'api'],
    ['team', 'a-api'],
    ['team', 'A_api'],
    ['team', '../..'],
  ] as const;
  const names = keys.map(([scope, releaseName]) => claimNameOf({ cluster: 'local', scope, releaseName }));
  expect(new Set(names).size).toBe(keys.length);
  for (const name of names) expect(name).toMatch(DNS_SUBDOMAIN);
});
