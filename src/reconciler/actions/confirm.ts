import { isDeepStrictEqual } from 'node:util';
import { HELM_RELEASES, type HelmRelease } from '../../api/helm-release.ts';
import type { Revision } from '../../engines/engine.ts';
import type { EnginePass } from '../pass.ts';

/** Whether the object and its release are still as they were seen. Downloading and rendering take time. */
export async function stillCurrent(pass: EnginePass, history: Revision[]): Promise<boolean> {
  const { kube, engine, release, object, signal } = pass;
  const [live, now] = await Promise.all([
    kube.get<HelmRelease>(HELM_RELEASES, object.metadata, signal),
    engine.history(release, signal),
  ]);
  const identity = ({ metadata }: HelmRelease): unknown[] => [
    metadata.uid,
    metadata.generation,
    metadata.deletionTimestamp,
  ];
  return (
    live !== undefined && isDeepStrictEqual(identity(live), identity(object)) && isDeepStrictEqual(now[0], history[0])
  );
}
