import { RELEASE_EXTRA } from '../api/deployer.ts';
import { REPLACE_CHART, SHOW_RECORD } from '../api/release-summary.ts';
import { HOLDER_NAMESPACE_LABEL } from '../claims/holder-labels.ts';
import { MANAGED_BY } from '../manifest/ownership.ts';
import type { Policy } from '../policy/policy.ts';
import { MARKS } from '../records/listing.ts';
import { MANAGED_BY_HELM } from '../records/live-objects.ts';
import { changed, outside, type Registrable, ruleFor, select } from './webhook-rules.ts';

const EVERYTHING = { apiGroups: ['*'], apiVersions: ['*'], resources: ['*'] };
const RECORDS = { apiGroups: [''], apiVersions: ['v1'], resources: ['secrets', 'configmaps'] };
const STATEFUL_SETS = { apiGroups: ['apps'], apiVersions: ['v1'], resources: ['statefulsets'] };

/** Kubernetes' own kinds whose delete can take data along, but for Namespaces and CRDs. */
const VOLUMES = [
  { apiGroups: [''], apiVersions: ['v1'], resources: ['persistentvolumeclaims', 'persistentvolumes'] },
  STATEFUL_SETS,
  { apiGroups: ['snapshot.storage.k8s.io'], apiVersions: ['*'], resources: ['volumesnapshots'] },
];

const annotation = (key: string): string[] => ['metadata', 'annotations', key];
const status = (root: string): string => `${select(root, ['metadata', 'labels', 'status'])}.orValue('')`;
const BY_RECONCILER = `${select('request.userInfo.?extra', [RELEASE_EXTRA])}.hasValue()`;

/**
 * A revision starts, ends, is deleted, is shown to us or gets consent to another chart. Helm's many other writes to a
 * record never wait for us, and of our reconciler's, only the one that says what now runs.
 */
const RECORD_MATTERS = `request.operation == 'DELETE' || (
  request.operation == 'UPDATE' && ${status('object')} == ${status('oldObject')} ?
    ${changed(annotation(REPLACE_CHART))} || ${changed(annotation(SHOW_RECORD))} :
  ${BY_RECONCILER} ? ${status('object')} == 'deployed' : ${status('object')} != 'superseded')`;

/** Flux's and Terraform's field managers have Helm's name in theirs. */
const SCALED_DOWN_BY_HELM = `!${BY_RECONCILER} && object.spec.replicas < oldObject.spec.replicas &&
  request.options.?fieldManager.orValue('').contains('helm')`;

/** Writing an annotation again changes nothing, and is how to tell us of one that we missed. */
const MARK_WRITTEN = [...MARKS, REPLACE_CHART]
  .map(annotation)
  .map((path) => `${changed(path)} || (${select('object', path)}.hasValue() && object == oldObject)`)
  .join(' || ');

/** The webhooks of the guards, each without its clientConfig. They guard against accidents, so all of them fail open. */
export function guardWebhooks(
  { kinds, guards }: Policy,
  registrable: Registrable[],
  ownNamespace: string,
): { name: string }[] {
  const webhook = (name: string, rules: object[], only: string, more = {}) => ({
    name: `${name}.helm-tenancy.dev`,
    admissionReviewVersions: ['v1'],
    failurePolicy: 'Ignore',
    timeoutSeconds: 5,
    sideEffects: 'NoneOnDryRun',
    namespaceSelector: outside(ownNamespace),
    rules,
    matchConditions: [{ name: 'matters', expression: only }],
    ...more,
  });
  const ours = kinds.slice(0, 1).map((kind) => ({ kind, plural: kind.plural ?? '' }));
  const deletes = [...ours, ...registrable].map((it) => ruleFor(it, 'DELETE'));
  // Each delete of a governed object is put on record, whichever guards are on.
  const deletions = webhook('deletions', deletes, 'true', { timeoutSeconds: 3, namespaceSelector: undefined });
  if (Object.values(guards).every((guard) => guard === undefined)) return [deletions];

  const ofHelm = { objectSelector: { matchLabels: MANAGED_BY_HELM } };
  // A selector is cheaper than a condition, and a claim's create is part of every HelmRelease's.
  const notClaims = {
    objectSelector: { matchExpressions: [{ key: HOLDER_NAMESPACE_LABEL, operator: 'DoesNotExist' }] },
  };
  const annotated = `${select('oldObject', annotation('meta.helm.sh/release-name'))}.hasValue()`;
  const labelled = `${select('oldObject', ['metadata', 'labels', MANAGED_BY])}.orValue('') == 'Helm'`;
  const volumeDeletes = VOLUMES.map((it) => ({ ...it, operations: ['DELETE'] }));
  const deleteHook = `${select('object', annotation('helm.sh/hook'))}.orValue('').matches('(?i)-delete')`;
  return [
    deletions,
    webhook('helm-cli', [{ ...RECORDS, operations: ['CREATE', 'UPDATE', 'DELETE'] }], RECORD_MATTERS, {
      objectSelector: { matchLabels: { owner: 'helm' } },
    }),
    // Helm carries on with an uninstall whose record was refused, so these three refuse the rest of it.
    webhook('uninstall', [{ ...EVERYTHING, operations: ['DELETE'] }], `!${BY_RECONCILER} && ${annotated}`, ofHelm),
    webhook('unmarked', volumeDeletes, `!${BY_RECONCILER} && !(${labelled} && ${annotated})`),
    webhook('hooks', [{ ...EVERYTHING, operations: ['CREATE'] }], `!${BY_RECONCILER} && ${deleteHook}`, notClaims),
    webhook('replacements', [{ ...STATEFUL_SETS, operations: ['UPDATE'] }], SCALED_DOWN_BY_HELM, ofHelm),
    webhook('marks', [{ ...EVERYTHING, operations: ['UPDATE'] }], MARK_WRITTEN, ofHelm),
    ...registrable.flatMap((it) => {
      const { inputs, reinstalls, plural, group } = it.kind;
      if (reinstalls === undefined || guards.data === undefined) return [];
      const edited = [...inputs, ...reinstalls.inputs].map(changed).join(' || ');
      return webhook(`edits.${plural}.${group}`, [ruleFor(it, 'UPDATE')], edited);
    }),
  ];
}
