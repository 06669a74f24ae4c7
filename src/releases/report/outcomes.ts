import type { FailureReason, ReleaseFailure } from '../../api/failure.ts';
import { ADOPT_ANNOTATION } from '../../api/helm-release.ts';
import type { Waiting } from '../../deployer/context.ts';
import type { Owner } from '../../manifest/ownership.ts';
import { OWNER_NAME_LABEL } from '../../naming/owner-mark.ts';
import type { Revision } from '../../plan/revision.ts';
import { CHANGED_BY_HAND } from '../decide/by-hand.ts';
import { publicMessageOf } from './compose.ts';
import type { Observed, Readiness, StatusFields } from './status.ts';

/** How a pass ends. */
export interface Outcome {
  /** Left out when the status is to stay as it is. */
  readiness?: Readiness;
  fields?: StatusFields;
  /** Healthy and Drifted. Left out when they are to stay as they are. */
  observed?: Observed[];
  /** Shown beside Ready, while the pass has to leave the release alone. */
  waiting?: { reason: string; message: string };
  /** Left out when only a change calls for another pass. */
  nextLookMs?: number;
  /** Our finalizer is off, so there may be no object left to report on. */
  gone?: true;
}

/** Something changed during the pass, so what it saw no longer holds. */
export const LOOK_AGAIN: Outcome = { nextLookMs: 100 };

export const NO_ENGINE = idle('NoEngine', 'The name is held, but the reconciler runs with --engine none.');
export const SUSPENDED: Outcome = {
  ...idle('Suspended', 'spec.suspend is set: the name is held and Helm is not run.'),
  // Or a release that has run for a month could time out, and be rolled back, the moment that it is resumed.
  fields: { wait: undefined },
};

export function notReady(failure: ReleaseFailure, stalled = false): Readiness {
  return { status: 'False', reason: failure.reason, message: publicMessageOf(failure), stalled, failure };
}

/** The pass ends at a running hook or workload. A watch brings the next. */
export function progressing({ message, leftMs }: Waiting, fields?: StatusFields): Outcome {
  return { readiness: { status: 'Unknown', reason: 'Progressing', message }, fields, nextLookMs: leftMs };
}

export function deployed(release: Owner['release'], { pin }: Revision, fields: StatusFields): Outcome {
  const pinned = ' It was rolled back, and stays so until its chart, version or values change, or it is resumed.';
  const message = `Release ${release.name} is deployed at revision ${fields.revision}.${pin ? pinned : ''}`;
  return {
    readiness: { status: 'True', reason: 'Deployed', message },
    fields: { ...fields, failures: undefined, wait: undefined, rolledBack: pin ? true : undefined },
  };
}

export function changedByHand(release: Owner['release']): Outcome {
  const message = `Someone is running Helm on release ${release.name}. It is left alone until that ends.`;
  return { waiting: { reason: CHANGED_BY_HAND, message }, nextLookMs: 3000 };
}

export function notAtRest(release: Owner['release'], { number, status }: Revision): Outcome {
  const message =
    status === 'pending'
      ? `release ${release.name} has not finished revision ${number}, so it was not adopted. Nothing was changed. Let that finish, or roll it back.`
      : uninstalledByHand(release);
  return { ...blocked('AdoptionUnsafe', message), nextLookMs: 10_000 };
}

export function failedBeforeUs(release: Owner['release'], { number }: Revision): Outcome {
  const message =
    `helm-crd's revision ${number} of release ${release.name} failed. Its objects were left running as they are. ` +
    'A change to the chart version or the values upgrades them in place.';
  return blocked(number === 1 ? 'InstallFailed' : 'UpgradeFailed', message);
}

export function targetMissing(target: string): Outcome {
  return blocked(
    'TargetNamespaceMissing',
    `target namespace ${target} is gone or being deleted. Its objects come back once it exists and its admin has ` +
      'granted the deployer again. To do without it, remove it from spec.targetNamespaces.',
  );
}

function uninstalledByHand({ name }: Owner['release']): string {
  return `release ${name} is uninstalled, or on its way to that, and Helm still has its history. Nothing was changed. To install anew, first run: helm uninstall ${name}`;
}

export function notOwned(release: Owner['release'], { owner, namespace, status }: Revision): Outcome {
  const { name } = release;
  const adopt = `annotate this object with ${ADOPT_ANNOTATION}: "true"`;
  let message = `release ${name} exists and this object did not install it, so it was left alone. To take it over, ${adopt}.`;
  if (namespace !== release.namespace) {
    message = `release ${name} exists in another namespace, so it was left alone. Recreate this object with another spec.releaseName.`;
  } else if (owner !== undefined) {
    message =
      `release ${name} belongs to ${owner.kind} ${owner.namespace}/${owner.name}, so it was left alone. ` +
      `To take it over, remove its mark ${OWNER_NAME_LABEL} and ${adopt}.`;
  } else if (status === 'uninstalled') {
    message = uninstalledByHand(release);
  }
  const cleared = {
    revision: undefined,
    chartVersion: undefined,
    chartDigest: undefined,
    placed: undefined,
    wait: undefined,
  };
  return { ...blocked('ReleaseNotOwned', message, cleared), nextLookMs: 30_000 };
}

/** No attempt was made, so none is counted. */
export function blocked(reason: FailureReason, message: string, fields: StatusFields = {}): Outcome {
  return { readiness: { status: 'False', reason, message }, fields: { ...fields, failures: undefined } };
}

function idle(reason: 'NoEngine' | 'Suspended', message: string): Outcome {
  return { readiness: { status: 'Unknown', reason, message }, observed: [] };
}
