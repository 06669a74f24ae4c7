import { expect, test } from 'vitest';
import { assess } from '../../src/policy/assess.ts';
import { compilePolicy } from '../../src/policy/policy.ts';

const paths = {
  releaseName: 'spec.name',
  targetNamespace: 'spec.target',
  storageNamespace: 'spec.storage',
  cluster: 'spec.remote',
  keepsRelease: 'spec.paused',
};
const policy = compilePolicy({ kinds: [{ type: 'example.com/App', paths }] });
const metadata = { namespace: 'home', name: 'old', annotations: { 'helm-tenancy.dev/hand-over-to': 'new' } };
const look = (spec: object) =>
  assess(policy, { apiVersion: 'example.com/v1', kind: 'App', metadata, spec }, () => undefined)!;

test.each([
  [{}, ['local home old']],
  [{ name: 'db', target: 'apps', storage: 'records' }, ['local records db', 'local apps db']],
  [{ name: 'db', remote: 'edge' }, ['custom:home/edge home db']],
])('a custom kind with spec %j has the keys %j', (spec, keys) => {
  expect(look(spec).keys.map(({ cluster, scope, releaseName }) => `${cluster} ${scope} ${releaseName}`)).toEqual(keys);
});

test('a custom kind hands over only while its keepsRelease field is true', () => {
  expect([look({ paused: false }).successor, look({ paused: true }).successor]).toEqual([
    undefined,
    'example.com/App/home/new',
  ]);
});
