import { expect, test } from 'vitest';
import { contradictions, hasOtherManagers, migratedManagers } from '../../src/manifest/managed-fields.ts';
import { configMap, object, withMeta } from '../plan/snapshots.ts';

const entry = (manager: string, fieldsV1: object = {}, operation = 'Update') => ({ manager, operation, fieldsV1 });
const managed = (managedFields: object[]) => withMeta(configMap('a'), { managedFields } as object);
const data = (...keys: string[]) => ({ 'f:data': Object.fromEntries(keys.map((key) => [`f:${key}`, {}])) });
const status = { ...entry('Go-http-client'), subresource: 'status' };

test.each<[string, object[], object[] | undefined]>([
  ['our own apply', [entry('helm', data('a'), 'Apply'), entry('kubectl')], undefined],
  ['only strangers', [entry('kubectl'), status], undefined],
  [
    'a client-side Helm',
    [entry('kubectl', data('b')), entry('helm', data('a'))],
    [entry('helm', data('a'), 'Apply'), entry('kubectl', data('b'))],
  ],
  [
    'Tiller, Flux and our earlier Repair',
    [entry('tiller', data('a')), entry('helm-controller', data('b')), entry('helm-tenancy', data('c')), status],
    [entry('helm', data('a', 'b', 'c'), 'Apply'), status],
  ],
  [
    'an apply of stringData',
    [entry('helm', { 'f:stringData': { 'f:a': {} } }, 'Apply')],
    [entry('helm', data('a'), 'Apply')],
  ],
])('the managers after %s', (_, entries, expected) => {
  expect(migratedManagers(managed(entries))).toEqual(expected);
});

test.each<[string, object[], boolean]>([
  ['Helm, our marks and a status', [entry('helm'), entry('helm-tenancy-marks'), status], false],
  ['kubectl', [entry('helm'), entry('kubectl-edit')], true],
  ['a scale', [entry('helm'), { ...entry('helm'), subresource: 'scale' }], true],
  ['nobody, so that it is unknown', [], true],
])('an object written by %s', (_, entries, expected) => {
  expect(hasOtherManagers(managed(entries))).toBe(expected);
});

const [POD, POLICY, DEPLOYMENT] = ['v1/Pod', 'networking.k8s.io/v1/NetworkPolicy', 'apps/v1/Deployment'];
const web = (fields: object) => ({ name: 'web', ...fields });
const volume = (source: string) => ({ volumes: [{ name: 'v', [source]: {} }] });

test.each<[string, string, object, object, string[]]>([
  ['a deny-all policy that is opened', POLICY, { podSelector: {} }, { podSelector: {}, ingress: [{}] }, ['spec']],
  ["a policy's defaults", POLICY, { podSelector: {} }, { podSelector: {}, policyTypes: ['Ingress'] }, []],
  [
    'a probe of another kind, by its live place',
    POD,
    { containers: [web({ livenessProbe: { httpGet: {} } })] },
    { containers: [{ name: 'sidecar' }, web({ livenessProbe: { tcpSocket: {} } })] },
    ['spec.containers.1.livenessProbe'],
  ],
  [
    "a probe's defaults",
    POD,
    { containers: [web({ livenessProbe: { httpGet: {} } })] },
    { containers: [web({ livenessProbe: { httpGet: {}, periodSeconds: 10 } })] },
    [],
  ],
  [
    'a variable with another source',
    POD,
    { containers: [web({ env: [{ name: 'A', value: '1' }] })] },
    { containers: [web({ env: [{ name: 'A', valueFrom: {} }] })] },
    ['spec.containers.0.env.0'],
  ],
  ['a volume with another source', POD, volume('secret'), volume('emptyDir'), ['spec.volumes.0']],
  ['a volume whose source is a default', POD, { volumes: [{ name: 'v' }] }, volume('emptyDir'), []],
  [
    'Recreate over a rolling update',
    DEPLOYMENT,
    { strategy: { type: 'Recreate', rollingUpdate: null } },
    { strategy: { rollingUpdate: {} } },
    ['spec.strategy'],
  ],
  [
    "a rolling update's defaults",
    DEPLOYMENT,
    { strategy: { type: 'RollingUpdate' } },
    { strategy: { rollingUpdate: {} } },
    [],
  ],
  ['a custom resource', 'example.com/v1/Widget', volume('secret'), volume('emptyDir'), []],
])('what is replaced whole for %s', (_, type, wanted, live, expected) => {
  const found = contradictions(object(type, 'x', { spec: wanted }), object(type, 'x', { spec: live }));
  expect(found.map(({ path }) => path.join('.'))).toEqual(expected);
});
