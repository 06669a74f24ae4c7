import { expect, test } from 'vitest';
import { withoutRepeats, withoutSchemaErrors, withRepeats } from '../../src/manifest/schema-errors.ts';
import { deployment } from '../plan/snapshots.ts';

const HEAD = 'failed to create typed patch object (team/web; apps/v1, Kind=Deployment):';
const unknown = (path: string) => `${path}: field not declared in schema`;
const twice = (path: string, key: string) => `${path}: duplicate entries for key ${key}`;
const [trial, zone, live] = [{ name: 'MODE', value: 'test' }, { name: 'ZONE' }, { name: 'MODE', value: 'live' }];

test.each<[string, object, string, object, string[]]>([
  ['an unknown field', { typo: 1, a: 2 }, unknown('.spec.typo'), { a: 2 }, ['spec.typo is unknown']],
  ['one with dots in its name', { a: {}, 'a.io/b': 1 }, unknown('.spec.a.io/b'), { a: {} }, ['spec.a.io/b is unknown']],
  [
    'one in a named item, whose name is not told',
    {
      l: [
        { name: 'a', x: 1 },
        { name: 's]3', x: 1 },
      ],
    },
    unknown('.spec.l[name="s]3"].x'),
    { l: [{ name: 'a', x: 1 }, { name: 's]3' }] },
    ['spec.l[...].x is unknown'],
  ],
  [
    'one in an item whose name has a bracket and a dot',
    { l: [{ name: 'a].secret', x: 1 }] },
    unknown('.spec.l[name="a].secret"].x'),
    { l: [{ name: 'a].secret' }] },
    ['spec.l[...].x is unknown'],
  ],
  [
    'one in a numbered item',
    { l: [{ x: 1 }, { x: 1 }] },
    unknown('.spec.l[1].x'),
    { l: [{ x: 1 }, {}] },
    ['spec.l[...].x is unknown'],
  ],
  [
    'the first of two equal variables',
    { env: [trial, zone, live] },
    twice('.spec.env', '[name="MODE"]'),
    { env: [zone, live] },
    ['spec.env has one item twice, and the last counts'],
  ],
  [
    'an item that is there twice alike',
    { ports: [{ port: 53 }, { port: 53, protocol: 'UDP' }, { port: 53 }] },
    twice('.spec.ports', '[port=53,protocol="TCP"]'),
    { ports: [{ port: 53, protocol: 'UDP' }, { port: 53 }] },
    ['spec.ports has one item twice, and the last counts'],
  ],
  [
    'several at once',
    { x: 1, env: [trial, live] },
    `errors:\n  ${twice('.spec.env', '[name="MODE"]')}\n  ${unknown('.spec.x')}`,
    { env: [live] },
    ['spec.x is unknown', 'spec.env has one item twice, and the last counts'],
  ],
])('takes out %s', (_, spec, complaint, expected, removed) => {
  const object = deployment('web', structuredClone(spec));
  expect(withoutSchemaErrors(object, `${HEAD} ${complaint}`)).toEqual({ object: deployment('web', expected), removed });
  expect(object['spec']).toEqual(spec);
});

test.each([unknown('.spec.absent'), '.spec.replicas: expected numeric (int or float), got string'])(
  'cannot mend %j',
  (complaint) => {
    expect(withoutSchemaErrors(deployment('web', { replicas: 'x' }), `${HEAD} ${complaint}`)).toBeUndefined();
  },
);

test('two names for one port are not taken out for good, and go back into the container of that name', () => {
  const ports = ['http', 'metrics'].map((name) => ({ name, containerPort: 80 }));
  const pod = (...containers: object[]) => deployment('web', { containers });
  const wanted = pod({ name: 'web', ports });
  const message = `${HEAD} ${twice('.spec.containers[name="web"].ports', '[containerPort=80,protocol="TCP"]')}`;
  expect(withoutSchemaErrors(wanted, message)).toBeUndefined();
  expect(withoutRepeats(wanted, message)).toEqual(pod({ name: 'web', ports: ports.slice(1) }));
  const injected = { name: 'sidecar', ports: [{ containerPort: 81 }] };
  expect(withRepeats(pod(injected, { name: 'web', ports: ports.slice(1) }), wanted, message)).toEqual(
    pod(injected, { name: 'web', ports }),
  );
});

test('a port with no protocol repeats one that says TCP, and not one that says UDP', () => {
  const ports = [{ port: 53 }, { port: 53, protocol: 'UDP' }, { port: 53, protocol: 'TCP' }];
  const message = `${HEAD} ${twice('.spec.ports', '[port=53,protocol="TCP"]')}`;
  expect(withoutRepeats(deployment('web', { ports }), message)).toEqual(deployment('web', { ports: ports.slice(1) }));
});
