import { expect, test } from 'vitest';
import { mayConnect } from '../../src/charts/address-guard.ts';

test.each([
  '127.0.0.1',
  '127.255.0.9',
  '0.0.0.0',
  '::',
  '::1',
  '::ffff:127.0.0.1',
  '::ffff:7f00:1',
  '169.254.169.254',
  '::ffff:169.254.0.1',
  'fe80::1',
  'febf::1',
  'fd00:ec2::254',
])('%s is refused', (address) => expect(mayConnect(address, [])).toBe(false));

test.each(['192.0.2.1', '10.0.0.1', '128.0.0.1', '169.255.0.1', '2001:db8::1'])('%s is allowed', (address) => {
  expect(mayConnect(address, [])).toBe(true);
});

test('the policy opens exactly the range it lists', () => {
  const allowed = [{ address: '127.0.0.0', prefix: 30 }];
  expect(['127.0.0.3', '127.0.0.4', '::1'].map((address) => mayConnect(address, allowed))).toEqual([
    true,
    false,
    false,
  ]);
});
