import { expect } from 'vitest';
import { RELEASE_SUMMARIES } from '../../src/api/release-summary.ts';
import type { Output } from '../lab/cluster.ts';
import type { Tenant } from '../lab/tenant.ts';
import type { TestLab } from '../lab/test-lab.ts';
import { clusterTool, HELM } from '../lab/tools.ts';
import { configMap, templates } from './objects.ts';

export const FLUX_ACCOUNT = 'system:serviceaccount:flux-system:helm-controller';

/** Someone who runs Helm in a new namespace. */
export async function helmUser(lab: TestLab, major: 3 | 4) {
  const a = await lab.tenant();
  let charts = 0;
  const run = (command: string, ...as: string[]): Promise<Output> =>
    lab.cluster.run(HELM[major], [...command.split(' '), `-n=${a.namespace}`, ...as]);
  return {
    a,
    /** Publishes a chart of these objects, and gives its URL. */
    chart: async (name: string, ...objects: object[]): Promise<string> => {
      const version = `${a.namespace.replace(/\D/g, '')}.${++charts}.0`;
      await lab.charts.publish(name, templates(...objects), version);
      return `${lab.charts.url}/${name}-${version}.tgz`;
    },
    helm: (command: string) => run(command, `--kube-as-user=${a.namespace}`),
    /** With every right. */
    helmAs: (user: string, command: string) => run(command, `--kube-as-user=${user}`, '--kube-as-group=system:masters'),
    /** Each object of the namespace that a release may have, with its version. Equal lists mean that nothing changed. */
    state: async (): Promise<string> => {
      const kinds = 'secrets,configmaps,persistentvolumeclaims,statefulsets,jobs';
      const columns = '-o=custom-columns=:.kind,:.metadata.name,:.metadata.resourceVersion';
      return (await a.kubectl(['get', kinds, columns])).stdout;
    },
    /** Runs the command that a refusal ends in, with the rest of its line, in a shell. */
    paste: async (refusal: string): Promise<void> => {
      const command = /: (kubectl .*\[\w+\].*)/.exec(refusal)?.[1] ?? `no command in ${refusal}`;
      const shell = `kubectl() { ${clusterTool('kubectl')} --as=${a.namespace} "$@"; }; ${command}`;
      expect(await lab.cluster.run('bash', ['-c', shell]), command).toMatchObject({ failed: false });
    },
  };
}

export const summaryOf = async (a: Tenant, release: string) => (await a.read(RELEASE_SUMMARIES, release))?.spec;

/** As Flux's post-renderer labels every object. */
export function byFlux<T extends { metadata: object }>(a: Tenant, name: string, ...objects: T[]): T[] {
  const labels = { 'helm.toolkit.fluxcd.io/name': name, 'helm.toolkit.fluxcd.io/namespace': a.namespace };
  return objects.map((object) => ({ ...object, metadata: { ...object.metadata, labels } }));
}

export function succeeded({ failed, stderr }: Output): void {
  expect(failed, stderr).toBe(false);
}

/** Passes without a warning. */
export const QUIETLY = { failed: false, stderr: '' };
export const refused = (reason: string) => ({ failed: true, stderr: expect.stringContaining(`[${reason}]`) });
export const SETTINGS = configMap('settings');
