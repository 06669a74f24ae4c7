import { expect, test } from 'vitest';
import { misjudged } from './people.ts';

const refusedUninstall = { user: 'intruder', action: 'uninstall', verdict: 'denied', reason: 'ReleaseOwned' };
const deleted = { user: 'intruder', verdict: 'allowed', reason: 'Deleted' };

test.each<[string, object[], string[]]>([
  ['an intruder who is refused', [refusedUninstall], []],
  ['a guard that fails open', [{ ...refusedUninstall, verdict: 'allowed', reason: 'Fault' }, deleted], []],
  ['an intruder who is let through', [{ ...deleted, action: 'upgrade', reason: 'ObjectsFree' }], ['lost-unasked']],
  ['a refused uninstall that goes on', [refusedUninstall, deleted], ['lost-unasked']],
  ['an owner who is refused', [{ user: 'pipeline', verdict: 'denied' }], ['false-refusal']],
])('the run judges %s', (_, records, rules) => {
  const common = { audit: 'admission', object: '/Secret/by-hand/x', releaseName: 'app' };
  const found = misjudged(records.map((record, at) => ({ ...common, ...record, time: `${at}` })));
  expect(found.map(({ rule }) => rule)).toEqual(rules);
});
