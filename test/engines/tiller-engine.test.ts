import { tmpdir } from 'node:os';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { EngineUnavailable } from '../../src/engines/engine.ts';
import { EngineError } from '../../src/engines/engine-error.ts';
import { tillerEngines } from '../../src/engines/tiller/engine.ts';
import { chartFor } from '../../src/engines/tiller/plan.ts';
import { BUSY_KEY } from '../../src/engines/tiller/revision.ts';
import { type TillerClient, TillerUnreachable } from '../../src/tiller/client.ts';
import { helmIn, planOf, sourceOf } from '../lab/helm.ts';
import { soon } from '../lab/tenant.ts';
import { chartFiles, configMap, hook, OBJECTS_CHART, object } from '../lab/tiller/by-hand.ts';

const release = { name: 'app', namespace: 'team' };

describe('a chart whose rendering takes Tiller down', () => {
  afterEach(() => vi.useRealTimers());

  test.each(['render', 'renderCrds'] as const)('is held back from %s until it changes, or for an hour', async (how) => {
    vi.useFakeTimers({ toFake: ['Date'] });
    const call = vi.fn<TillerClient['call']>().mockRejectedValue(new TillerUnreachable('Connection dropped'));
    const client = { call, history: async () => [] } as unknown as TillerClient;
    const engine = tillerEngines(client)(helmIn(tmpdir()));
    const attempt = async (text: string) => {
      const source = await sourceOf(chartFiles(OBJECTS_CHART), [`crd-install: ${text}`]);
      return how === 'render'
        ? engine.render(release, source, 'install', soon())
        : engine.renderCrds(release, source, soon());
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
  const objects = [
    object('Job', 'twice', hook('pre-upgrade,post-upgrade')),
    configMap('once', 'a', hook('pre-install,pre-upgrade')),
    configMap('plain'),
  ];
  const plan = planOf(objects, { owner: { kind: 'HelmRelease', ...release } });
  const chart = chartFor(release, plan, {
    wait: true,
    timeoutSeconds: 100,
    historyLimit: 10,
    hooks: true,
    inputBytes: 0,
  });
  expect(String(chart.get('Chart.yaml'))).toContain(`${BUSY_KEY}: "312"`);
});
