import { tmpdir } from 'node:os';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { requestOf } from '../../src/deployer/request.ts';
import type { EngineContext } from '../../src/engines/engine.ts';
import { EngineError, EngineUnavailable } from '../../src/engines/engine-error.ts';
import { chartFor } from '../../src/engines/tiller/chart.ts';
import { tillerEngines } from '../../src/engines/tiller/engine.ts';
import { BUSY_KEY } from '../../src/engines/tiller/revision.ts';
import { compilePolicy } from '../../src/policy/policy.ts';
import { type TillerClient, TillerUnreachable } from '../../src/tiller/client.ts';
import { helmIn, sandboxIn, sourceOf } from '../lab/helm.ts';
import { soon } from '../lab/tenant.ts';
import { chartFiles, OBJECTS_CHART } from '../lab/tiller/by-hand.ts';
import { configMap, contentOf, helmRelease, hook, job } from '../plan/snapshots.ts';

const request = requestOf(helmRelease({ wait: true, timeout: '100s' }), compilePolicy({}));

describe('a chart whose rendering takes Tiller down', () => {
  afterEach(() => vi.useRealTimers());

  test.each(['render', 'renderCrds'] as const)('is held back from %s until it changes, or for an hour', async (how) => {
    vi.useFakeTimers({ toFake: ['Date'] });
    const call = vi.fn<TillerClient['call']>().mockRejectedValue(new TillerUnreachable('Connection dropped'));
    const client = { call, history: async () => [] } as unknown as TillerClient;
    const context = { request, helm: helmIn(tmpdir()), sandbox: sandboxIn(tmpdir()), memo: {}, untilDeleted: soon() };
    const engine = tillerEngines(client)({ ...context, deployer: { signal: soon() } } as EngineContext);
    const attempt = async (text: string) => {
      const source = await sourceOf(chartFiles(OBJECTS_CHART), [`crd-install: ${text}`]);
      return how === 'render' ? engine.render(source, { action: 'install' }) : engine.renderCrds(source);
    };
    for (const text of ['a', 'b']) {
      call.mockClear();
      for (let strike = 0; strike < 3; strike++) await expect(attempt(text)).rejects.toThrow(EngineUnavailable);
      await expect(attempt(text)).rejects.toThrow(EngineError);
      expect(call).toHaveBeenCalledTimes(3);
    }
    vi.setSystemTime(Date.now() + 3_600_001);
    await expect(attempt('b')).rejects.toThrow(EngineUnavailable);
  });
});

test('a revision says how long each run of each hook can keep Tiller busy', () => {
  const hooks = [hook(job('twice'), 'pre-upgrade,post-upgrade'), hook(configMap('once'), 'pre-install,pre-upgrade')];
  const chart = chartFor({ ...contentOf(hooks), action: 'upgrade', inputs: 'now' }, [configMap('plain')], request);
  expect(String(chart.get('Chart.yaml'))).toContain(`${BUSY_KEY}: "312"`);
});
