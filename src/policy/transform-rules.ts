import type { ReleaseSettings } from '../api/release-settings.ts';
import { ExpressionError, inField } from './expression-error.ts';
import { type Path, parsePath } from './path-expression.ts';
import { parseType, type TypeExpression } from './type-expression.ts';

export interface TransformRule {
  type: TypeExpression;
  labels: Path[];
  images: Path[];
}

type Entry = NonNullable<ReleaseSettings['transforms']>[number];

const imagesOf = (podSpec: string): string[] =>
  ['containers.*.image', 'initContainers.*.image', 'volumes.*.image.reference'].map((path) => `${podSpec}.${path}`);

const workload = (type: string): Entry => ({
  type,
  labels: ['spec.template.metadata.labels'],
  images: imagesOf('spec.template.spec'),
});

const kindsOf = (group: string, kinds: string): Entry[] => kinds.split(' ').map((kind) => ({ type: group + kind }));

const BUILT_IN: Entry[] = [
  { type: 'Pod', images: imagesOf('spec') },
  { type: 'PodTemplate', images: imagesOf('template.spec') },
  ...['apps/Deployment', 'apps/StatefulSet', 'apps/DaemonSet', 'apps/ReplicaSet'].map(workload),
  // No pod labels: a ReplicationController without a selector makes one of them, and a Job's template is immutable.
  { type: 'ReplicationController', images: imagesOf('spec.template.spec') },
  { type: 'batch/Job', images: imagesOf('spec.template.spec') },
  {
    type: 'batch/CronJob',
    labels: ['spec.jobTemplate.metadata.labels', 'spec.jobTemplate.spec.template.metadata.labels'],
    images: imagesOf('spec.jobTemplate.spec.template.spec'),
  },
  ...kindsOf('', 'ConfigMap Secret Service ServiceAccount Endpoints Namespace LimitRange ResourceQuota'),
  ...kindsOf('', 'PersistentVolume PersistentVolumeClaim'),
  ...kindsOf('rbac.authorization.k8s.io/', 'Role RoleBinding ClusterRole ClusterRoleBinding'),
  ...kindsOf('networking.k8s.io/', 'Ingress IngressClass NetworkPolicy'),
  ...kindsOf('storage.k8s.io/', 'StorageClass CSIDriver'),
  ...kindsOf('admissionregistration.k8s.io/', 'MutatingWebhookConfiguration ValidatingWebhookConfiguration'),
  ...kindsOf('admissionregistration.k8s.io/', 'ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding'),
  ...kindsOf('', 'autoscaling/HorizontalPodAutoscaler policy/PodDisruptionBudget scheduling.k8s.io/PriorityClass'),
  ...kindsOf('', 'coordination.k8s.io/Lease discovery.k8s.io/EndpointSlice node.k8s.io/RuntimeClass'),
  ...kindsOf('', 'apiregistration.k8s.io/APIService apiextensions.k8s.io/CustomResourceDefinition'),
];

function parseLabelPath(text: string): Path {
  const path = parsePath(text);
  // Selectors are often immutable, and one that names an owner stops matching the pods that are already there.
  const selector = /(?<=^|\.)([\w-]*selector|matchLabels)(?=\.|$)/i.exec(text);
  if (selector !== null) throw new ExpressionError(text, selector.index, 'owner labels never go into a selector');
  if (path.at(-1) === '*') throw new ExpressionError(text, text.length - 1, 'expected the name of a label map');
  return path;
}

function compile({ type, labels = [], images = [] }: Entry, index: number): TransformRule {
  const field = `spec.transforms[${index}]`;
  return {
    type: inField(`${field}.type`, () => parseType(type)),
    labels: labels.map((path, at) => inField(`${field}.labels[${at}]`, () => parseLabelPath(path))),
    images: images.map((path, at) => inField(`${field}.images[${at}]`, () => parsePath(path))),
  };
}

export function compileTransforms(entries: Entry[]): TransformRule[] {
  return [...BUILT_IN.map(compile), ...entries.map(compile)];
}
