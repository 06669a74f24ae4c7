import type { Condition } from '../../api/helm-release.ts';
import { EngineUnavailable } from '../../engines/privileged.ts';
import { messageOf } from '../../kube/errors.ts';
import type { Pass } from '../pass.ts';
import { oneLine, writeStatus } from '../status.ts';

const WAITING = 'Waiting';
const REASON = 'TillerUnavailable';

/** The engine, with each of its outages shown in the object's status. The next report of Ready takes that away. */
export function showingOutages<Engine extends object>(pass: Pass, engine: Engine): Engine {
  const calls = Object.entries(engine) as [string, (...args: unknown[]) => Promise<unknown>][];
  const shown = calls.map(([name, call]) => [
    name,
    (...args: unknown[]) =>
      call(...args).catch(async (error: unknown) => {
        if (error instanceof EngineUnavailable) {
          await reportWaiting(pass, error).catch((fault: unknown) =>
            pass.log.warn({ error: messageOf(fault) }, 'could not report that Tiller is unavailable'),
          );
        }
        throw error;
      }),
  ]);
  return Object.fromEntries(shown) as Engine;
}

/** Ready is left alone: the workloads run on, and a take-over goes by what Ready last said. */
async function reportWaiting({ object, kube, signal, recordEvent }: Pass, cause: Error): Promise<void> {
  const { conditions = [] } = object.status ?? {};
  const before = conditions.find(({ type }) => type === WAITING);
  if (before !== undefined && before.observedGeneration === object.metadata.generation) return;
  const message = oneLine(`${cause.message}. This is retried until Tiller answers.`);
  const waiting: Condition = {
    type: WAITING,
    status: 'True',
    reason: REASON,
    message,
    observedGeneration: object.metadata.generation,
    lastTransitionTime: before?.lastTransitionTime ?? new Date(kube.clock.now()).toISOString().replace(/\.\d+/, ''),
  };
  const others = conditions.filter((condition) => condition !== before);
  await writeStatus(kube, object, { ...object.status, conditions: [...others, waiting] }, signal);
  if (before === undefined) await recordEvent(object, { type: 'Warning', reason: REASON, message });
}
