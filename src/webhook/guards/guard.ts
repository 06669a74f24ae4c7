import type { KubeObject } from '../../api/object.ts';
import { governedKind } from '../../policy/policy.ts';
import { LiveObjects } from '../../records/live-objects.ts';
import type { WebhookContext } from '../context.ts';
import type { AdmissionRequest } from '../review.ts';
import { allow, type Verdict } from '../verdict.ts';
import { guardEdit } from './edit-guard.ts';
import { guardDropped, guardHookCleanUp, guardReplacement } from './late-guards.ts';
import { noteMarks } from './marks.ts';
import { reviewRecord } from './record.ts';
import { guardRestOfUninstall } from './refused-uninstall.ts';
import { failOpen, type GuardReview } from './review.ts';
import { guardSharedRelease } from './shared-release.ts';

export interface GuardAddress {
  token: string;
  webhook: string;
}

type Handler = (review: GuardReview, object: KubeObject) => Promise<Verdict>;

/** By the last part of the path that `governor/guard-webhooks.ts` registers each under. */
const HANDLERS = new Map<string, Handler>([
  ['helm-cli', reviewRecord],
  ['uninstall', ofDelete(guardDropped, guardHookCleanUp)],
  ['unmarked', ofDelete(guardHookCleanUp)],
  ['hooks', guardRestOfUninstall],
  ['replacements', guardReplacement],
  ['marks', noteMarks],
  ['edits', ofGovernedKind(guardEdit)],
  ['deletions', ofGovernedKind(guardSharedRelease)],
]);

/** Decides on a review that came to one of the guards' webhooks. It never rejects, and a fault admits. */
export async function guard(
  context: WebhookContext,
  { webhook, token }: GuardAddress,
  request: AdmissionRequest,
  signal: AbortSignal,
): Promise<Verdict> {
  const handler = HANDLERS.get(webhook);
  const object = request.object ?? request.oldObject;
  try {
    if (!handler || !object || !(await context.isFromApiServer(token, signal))) return allow('NotGoverned');
    const live = new LiveObjects(context, signal);
    return await handler({ context, request, policy: context.policies.current, live, signal }, object);
  } catch (error) {
    return failOpen(error);
  }
}

function ofDelete(...lateGuards: (typeof guardDropped)[]): Handler {
  return async (review, object) => {
    const verdict = await guardRestOfUninstall(review, object);
    for (const lateGuard of verdict.verdict === 'allowed' ? lateGuards : []) {
      const objection = await lateGuard(review, object);
      if (objection !== undefined) return objection;
    }
    return verdict;
  };
}

function ofGovernedKind(decide: typeof guardEdit): Handler {
  return async (review, object) => {
    const kind = governedKind(review.policy, review.request.kind);
    if (kind === undefined) return allow('NotGoverned');
    return { releaseName: kind.releasesOf(object)[0]?.name, ...(await decide(review, { kind, object })) };
  };
}
