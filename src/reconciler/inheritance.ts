import type { Claim } from '../claims/claim.ts';
import type { Engine } from '../engines/engine.ts';
import { isOurKind } from '../naming/governed-kind.ts';
import { parseHolder } from '../naming/holder.ts';
import { markOf, sameMark } from '../naming/owner-mark.ts';

/** An engine to which a release that was handed over looks unmarked, so that its successor may adopt it. */
export function inheriting<E extends Engine>(engine: E, claims: (Claim | undefined)[]): E {
  const predecessor = claims.map((claim) => parseHolder(claim?.predecessor ?? '')).find(isOurKind);
  if (predecessor === undefined) return engine;
  const mark = markOf({ apiVersion: '', kind: predecessor.kind, metadata: predecessor });
  const history: Engine['history'] = async (release, signal) =>
    (await engine.history(release, signal)).map((revision) =>
      sameMark(revision.owner, mark) ? { ...revision, owner: undefined } : revision,
    );
  return { ...engine, history };
}
