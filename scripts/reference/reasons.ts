import { FAILURES } from '../../src/api/failure.ts';
import { ALLOW_REASONS, DENY_REASONS, FAULT_REASONS } from '../../src/webhook/reasons.ts';
import { code, page, table } from './markdown.ts';

const tableOf = (reasons: Record<string, string>, head = 'Cause, and what to do'): string =>
  table(
    ['Reason', head],
    Object.entries(reasons).map(([reason, meaning]) => [code(reason), meaning]),
  );

export function reasonsPage(): string {
  return page(
    'Reason codes',
    'src/api/failure.ts and src/webhook/reasons.ts',
    '## A HelmRelease is not Ready',
    'These are the reasons of `Ready=False`. `helm-tenancy why NAME` prints the next step for your release.',
    tableOf(FAILURES),
    '## A write is refused',
    'The code is in brackets at the end of the message, and is the `reason` of the audit record. These are `403 Forbidden`, ' +
      'but for `BadReview`, which is 400. Under `Warn` and `Audit` the write is admitted, and its record has the same code.',
    tableOf(DENY_REASONS),
    'The API server itself refuses with `[Protected]`, for [`spec.protect`](../helmrelease.md#protect-a-release). That leaves no audit record of ours.',
    '## A write is not decided',
    'These are `503` with a retry hint, which kubectl and client-go follow by themselves.',
    tableOf(FAULT_REASONS),
    '## A write is admitted',
    tableOf(ALLOW_REASONS, 'Meaning'),
  );
}
