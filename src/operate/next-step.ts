import { type Condition, findCondition, type HelmRelease } from '../api/helm-release.ts';
import { ALLOW_DELETE, RESOURCE_POLICY } from '../manifest/data.ts';
import { annotateCommand } from '../naming/commands.ts';
import { effectiveReleaseName } from '../naming/release-name.ts';

/** What to do about a condition that is not as it should be. */
export function nextStep({ type, reason }: Pick<Condition, 'type' | 'reason'>, object: HelmRelease): string {
  const { namespace, name } = object.metadata;
  const release = effectiveReleaseName(object).name;
  const run = (verb: string, what = name): string => `helm-tenancy ${verb} ${what} -n ${namespace}`;
  const edit = `kubectl edit helmrelease ${name} -n ${namespace}`;
  const grant = `An admin runs: ${run('grant')} | kubectl apply -f -`;

  if (reason === 'Unreadable') return grant;
  if (type === 'Healthy') return `Look at the workloads that it names: kubectl get pods,events -n ${namespace}`;
  if (type === 'Drifted') {
    return reason.startsWith('Repair')
      ? `Stop what changes or refuses those fields, or list them in spec.drift.ignore: ${edit}`
      : `List the fields in spec.drift.ignore, set spec.drift.mode to Repair, or undo it once: ${run('repair')}`;
  }
  switch (reason) {
    case 'Progressing':
      return `Wait for it: kubectl wait --for=condition=Ready helmrelease/${name} -n ${namespace}`;
    case 'Suspended':
      return `To go on: ${run('resume')}`;
    case 'Conflict':
      return `See who has the name: ${run('who', release)}`;
    case 'ReleaseNotOwned':
    case 'AdoptionUnsafe':
      return `Print a spec that takes the release over as it is: ${run('adopt', release)}`;
    case 'Forbidden':
      return grant;
    case 'DataAtRisk':
      return consentCommands(object, edit);
    case 'DependencyNotReady':
      return `Ask the same of the dependency that it names: ${run('why', 'DEPENDENCY')}`;
    case 'DependencyCycle':
      return `Take one of them out of spec.dependsOn: ${edit}`;
    case 'InvalidSpec':
    case 'ValuesInvalid':
    case 'ChartInvalid':
    case 'RenderFailed':
      return `Correct the spec or its values, and try them first with: helm-tenancy diff -f FILE -n ${namespace}`;
    case 'UninstallFailed':
      return `Mend the cause. To let the object go and leave the rest, set spec.deletionPolicy to Orphan: ${edit}`;
    case 'NoEngine':
      return 'A cluster admin starts the reconciler with --engine helm.';
    case 'TillerUnavailable':
      return 'A cluster admin checks that Tiller runs.';
    case 'NotSeen':
      return "It may be waiting behind this namespace's other releases. If this lasts, a cluster admin checks the reconciler.";
    case 'ApiError':
    case 'InternalError':
      return 'If this lasts, a cluster admin checks that the reconciler runs, and reads its log.';
    default:
      return `Mend what the message names, then: ${run('retry')}`;
  }
}

function consentCommands({ spec, status }: HelmRelease, edit: string): string {
  const atRisk = status?.failures?.atRisk ?? status?.repairAtRisk ?? [];
  const commands = (annotation: string): string[] => atRisk.map((ref) => `  ${annotateCommand([ref], annotation)}`);
  const toKeep = ['To leave it behind, if the release itself would delete it:', ...commands(`${RESOURCE_POLICY}=keep`)];
  const toLetGo =
    spec?.protect === true
      ? [`To let it go, first set spec.protect to false: ${edit}`]
      : [
          'To let it go, and its data with it:',
          ...commands(`${ALLOW_DELETE}=true`),
          `To say the same in the spec, list it in spec.allowDelete: ${edit}`,
        ];
  // The plan's own message says which ways there are.
  const offersKeep = findCondition(status, 'Ready')?.message.includes(RESOURCE_POLICY);
  return ['Undo the change that led to this, or choose one of these.', ...(offersKeep ? toKeep : []), ...toLetGo].join(
    '\n',
  );
}
