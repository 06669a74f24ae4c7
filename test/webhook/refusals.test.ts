import { setTimeout } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { NAMESPACES } from '../../src/api/built-in.ts';
import { REFUSAL_LOG_NAME, REFUSAL_LOGS } from '../../src/api/refusal-log.ts';
import type { Holders } from '../../src/claims/holder-check.ts';
import { compilePolicy } from '../../src/policy/policy.ts';
import { newestOfEach, recentIn } from '../../src/records/refusal-log.ts';
import type { Runtime } from '../../src/runtime/runtime.ts';
import { createLogger } from '../../src/telemetry/log.ts';
import { Metrics } from '../../src/telemetry/metrics.ts';
import { boundedLabels, MAX_NAMESPACES } from '../../src/telemetry/namespace-labels.ts';
import { Refusals } from '../../src/webhook/refusals.ts';
import type { AdmissionRequest } from '../../src/webhook/review.ts';
import { allow, deny, isRefusal, unavailable, underMode } from '../../src/webhook/verdict.ts';
import { MemoryApi } from '../kube/memory-api.ts';
import { ours } from '../lab/governed.ts';
import { reviewOf } from '../lab/reviews.ts';

test('only an objection of the policy counts as a refusal, in any mode', () => {
  const [held, fault] = [deny('NameHeld', ''), unavailable('Fault', '')];
  const verdicts = [held, underMode(held, 'Warn'), fault, underMode(fault, 'Audit'), allow('Claimed')];
  expect(verdicts.map(isRefusal)).toEqual([true, true, false, false, false]);
});

test('each refusal is counted, and only a write that was let through and stored is logged', async () => {
  const [api, metrics, stop] = [new MemoryApi(), new Metrics(), new AbortController()];
  onTestFinished(() => stop.abort());
  api.put(NAMESPACES, { metadata: { name: 'a', labels: { team: 'shop' } } });
  const runtime = { kube: api.kube, metrics, log: createLogger('test', 'silent'), stopped: stop.signal } as Runtime;
  const holders = { read: async () => ({ object: { metadata: { uid: 'stored' } } }) } as unknown as Holders;
  const refusals = new Refusals(runtime, holders, () => compilePolicy({ tenantLabel: 'team' }));
  const note = (path: string, mode: 'Enforce' | 'Warn', { uid = 'stored', dryRun = false } = {}) => {
    const request = { ...reviewOf(ours.object(path, {}, { uid })).request, dryRun } as AdmissionRequest;
    refusals.note({ request, verdict: underMode(deny('NameHeld', '', { releaseName: path }), mode), authentic: false });
  };
  note('a/real', 'Warn');
  note('a/refused', 'Enforce');
  note('a/tried', 'Warn', { dryRun: true });
  note('a/never-stored', 'Warn', { uid: 'another' });
  note('made-up/app', 'Warn');

  await setTimeout(600);
  const { entries } = api.peek(REFUSAL_LOGS, { namespace: 'a', name: REFUSAL_LOG_NAME }).spec;
  expect(entries).toMatchObject([{ releaseName: 'a/real', mode: 'Warn', user: 'someone', action: 'create' }]);
  expect((await metrics.registry.metrics()).match(/(?<=^helm_tenancy_refusals_total).*/gm)?.sort()).toEqual([
    '{namespace="_other",tenant="_other",reason="NameHeld",mode="Warn"} 1',
    '{namespace="a",tenant="shop",reason="NameHeld",mode="Enforce"} 1',
    '{namespace="a",tenant="shop",reason="NameHeld",mode="Warn"} 3',
  ]);
});

test('a log keeps the last write of the 100 newest releases, for a week', () => {
  const entry = (releaseName: string, hour: number) =>
    ({ releaseName, time: new Date(hour * 3_600_000).toISOString() }) as any;
  const entries = newestOfEach([entry('r200', 1), ...Array.from({ length: 201 }, (_, n) => entry(`r${n}`, n))]);
  expect([entries.length, entries[0], entries.at(-1)]).toEqual([100, entry('r200', 200), entry('r101', 101)]);
  expect(recentIn({ spec: { entries } } as any, (198 + 7 * 24) * 3_600_000)).toEqual(entries.slice(0, 2));
});

test('namespaces beyond the bound share one series', () => {
  const bounded = boundedLabels();
  const labels = Array.from({ length: 2 * MAX_NAMESPACES }, (_, n) => bounded({ namespace: `n${n}`, tenant: 't' }));
  expect(new Set(labels.map(({ namespace }) => namespace)).size).toBe(MAX_NAMESPACES + 1);
  expect(bounded({ namespace: 'n0', tenant: 't' }).namespace).toBe('n0');
});
