import { cpSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../lab/tools.ts';
import type { Violation } from './checker.ts';

/** Each takes one rule out of the built program, and names the violation that should follow. */
export const BROKEN = {
  'no-reservation': {
    file: 'claims/claim.js',
    from: 'RESERVATION_TTL_MS = 120_000',
    to: 'RESERVATION_TTL_MS = -120_000',
    shows: 'shared-name',
  },
  'no-owner-mark': {
    file: 'releases/decide/state.js',
    from: 'sameMark(latest.owner, mark)',
    to: 'true',
    shows: 'foreign-change',
  },
  'no-upgrade': {
    file: 'releases/decide/state.js',
    from: "isCurrent ? current : 'outdated'",
    to: "isCurrent ? current : 'half-removed'",
    shows: 'foreign-change',
  },
  'no-values-check': {
    file: 'releases/decide/state.js',
    from: 'isCurrent = latest.inputs === inputs',
    to: 'isCurrent = true',
    shows: 'false-ready',
  },
  'no-sweep': {
    file: 'claims/upkeep.js',
    from: 'await store.delete(contest.key, stored.version, signal)',
    to: 'true',
    shows: 'left-claim',
  },
  'no-uninstall': {
    file: 'releases/finalize.js',
    from: '!HELM_CRD.keepsRelease(object)',
    to: 'false',
    shows: 'left-release',
  },
  'no-finalizer-removal': {
    file: 'kube/finalizer.js',
    from: "{ op: 'remove', path },",
    to: '',
    shows: 'left-finalizer',
  },
  'no-orphan': {
    file: 'releases/finalize.js',
    from: '!HELM_CRD.keepsRelease(object)',
    to: 'true',
    shows: 'lost-unasked',
  },
  'no-consent': {
    file: 'plan/consent.js',
    from: 'return consentFor(live.kind, live.metadata)',
    to: "return 'nobody'",
    shows: 'lost-unasked',
  },
  'no-resume': {
    file: 'releases/pending.js',
    from: 'latest.inputs === desired.inputs',
    to: 'false',
    shows: 'hook-ran-twice',
  },
  'no-fence': {
    file: 'replicas/replica.js',
    from: 'await this.#options.fence?.revoke(secret, signal);',
    to: '',
    shows: 'two-actors',
  },
} satisfies Record<string, { file: string; from: string; to: string; shows: Violation['rule'] }>;

export type Variant = keyof typeof BROKEN;

/** Copies the program into `directory` with these rules taken out, and returns its entry point. */
export function brokenProgram(directory: string, variants: Variant[]): string {
  cpSync(join(ROOT, 'dist'), join(directory, 'dist'), { recursive: true });
  for (const shared of ['node_modules', 'package.json']) symlinkSync(join(ROOT, shared), join(directory, shared));
  for (const { file, from, to } of variants.map((variant) => BROKEN[variant])) {
    const path = join(directory, 'dist', file);
    const parts = readFileSync(path, 'utf8').split(from);
    if (parts.length !== 2) throw new Error(`${file} does not have "${from}" exactly once`);
    writeFileSync(path, parts.join(to));
  }
  return join(directory, 'dist/cli/main.js');
}
