import { configMap, templates } from '../e2e/objects.ts';
import { until } from '../lab/wait.ts';
import type { RealNode } from './node.ts';

/** Objects whose pods really run. The node has one image for them, which holds busybox. */
const IMAGE = 'localhost/pause:1';

function pod(script: string, more: object = {}) {
  const container = { name: 'main', image: IMAGE, command: ['/busybox', 'sh', '-c', script], ...more };
  return { terminationGracePeriodSeconds: 0, containers: [container] };
}

export function deployment(name: string, container: object = {}) {
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name },
    spec: {
      selector: { matchLabels: { app: name } },
      template: { metadata: { labels: { app: name } }, spec: pod('exec /busybox sleep 3600', container) },
    },
  };
}

/** A Deployment whose pod writes a file of random text to this claim, unless one is there. */
export function writingTo(claimName: string) {
  const script = '[ -e /data/file ] || /busybox cat /proc/sys/kernel/random/uuid >/data/file; exec /busybox sleep 3600';
  const { spec, ...rest } = deployment('app', {
    command: ['/busybox', 'sh', '-c', script],
    volumeMounts: [{ name: 'data', mountPath: '/data' }],
    securityContext: { runAsUser: 0 },
  });
  const volumes = [{ name: 'data', persistentVolumeClaim: { claimName } }];
  return { ...rest, spec: { ...spec, template: { ...spec.template, spec: { ...spec.template.spec, volumes } } } };
}

export function hookJob(name: string, events: string, script: string) {
  return {
    apiVersion: 'batch/v1',
    kind: 'Job',
    metadata: { name, annotations: { 'helm.sh/hook': events } },
    spec: { backoffLimit: 0, template: { spec: { ...pod(script), restartPolicy: 'Never' } } },
  };
}

/** Resolves while the install's hook is running. */
export async function slowInstall(node: RealNode, seconds: number) {
  const a = await node.tenant();
  await node.charts.publish(
    a.namespace,
    templates(configMap('app'), hookJob('slow', 'pre-install', `/busybox sleep ${seconds}`)),
  );
  await a.create('app', { chartName: a.namespace, releaseName: a.namespace });
  await until('the hook', async () => (await a.kubectl(['get', 'pods'])).stdout.includes('Running'));
  return a;
}
