import { type Condition, findCondition, HELM_RELEASES, type HelmRelease } from '../api/helm-release.ts';
import { pause } from '../async/pause.ts';
import type { Session } from './session.ts';

export interface Following extends Session {
  timeoutSeconds: number;
  /** Told each new state. */
  progress: (line: string) => void;
}

const POLL_MS = 250;
/** These end by themselves. */
const PASSING = ['Progressing', 'DependencyNotReady'];

/** Resolves to the object once Ready has a result for its spec, and `isNew` takes that for more than an old one. */
export async function follow(
  { metadata }: HelmRelease,
  { kube, signal, timeoutSeconds, progress }: Following,
  isNew: (object: HelmRelease) => boolean = () => true,
): Promise<HelmRelease> {
  const deadline = performance.now() + timeoutSeconds * 1000;
  for (let shown: string | undefined; ; await pause(POLL_MS, signal)) {
    const object = await kube.get<HelmRelease>(HELM_RELEASES, metadata, signal);
    if (object?.metadata.uid !== metadata.uid) throw new Error(`HelmRelease ${metadata.name} was deleted meanwhile`);
    const current = (it: Condition | undefined) =>
      it?.observedGeneration === object.metadata.generation ? it : undefined;
    const ready = current(findCondition(object.status, 'Ready'));
    const underWay =
      current(findCondition(object.status, 'Waiting')) ?? (PASSING.includes(ready?.reason ?? '') ? ready : undefined);
    if (underWay === undefined && ready !== undefined && isNew(object)) return object;
    if (underWay !== undefined && underWay.message !== shown) progress(underWay.message);
    shown = underWay?.message;
    if (performance.now() > deadline)
      throw new Error(
        `no result after ${timeoutSeconds} s. It goes on; see: helm-tenancy why ${metadata.name} -n ${metadata.namespace}`,
      );
  }
}
