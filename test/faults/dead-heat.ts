import { once } from 'node:events';
import { createServer, type Socket } from 'node:net';
import { HELM_RELEASES } from '../../src/api/helm-release.ts';
import { freePort } from '../lab/ports.ts';
import type { Tenant } from '../lab/tenant.ts';
import type { TestLab } from '../lab/test-lab.ts';
import { until } from '../lab/wait.ts';

/**
 * Has every create reviewed before any is stored. That gap is what a reservation is for, and left to itself it lasts
 * a few milliseconds. A second webhook holds it open: it never answers, and is ignored once it hangs up.
 */
export async function deadHeat(lab: TestLab, tenant: Tenant, creates: (() => Promise<void>)[]): Promise<void> {
  const callers: Socket[] = [];
  let holding = false;
  const gate = createServer((socket) => {
    callers.push(socket.on('error', () => undefined));
    if (!holding) socket.destroy();
  });
  const port = await freePort();
  await once(gate.listen(port, '127.0.0.1'), 'listening');
  const reviewed = () => lab.auditRecords().filter(({ phase, dryRun }) => phase === 'validate' && !dryRun).length;
  let answers: Promise<unknown>;
  try {
    await lab.cluster.kubectl(['create', '--filename=-'], registration(port));
    await until('the gate to be called', async () => {
      await lab.cluster.kubectl(['create', '--dry-run=server', '--filename=-'], tenant.manifest('probe'));
      return callers.length > 0;
    });
    holding = true;
    const before = reviewed();
    answers = Promise.all(creates.map((create) => create()));
    await Promise.race([answers, until('every review', () => reviewed() >= before + creates.length)]);
  } finally {
    gate.close();
    for (const socket of callers) socket.destroy();
  }
  await answers;
  await lab.cluster.kubectl(['delete', '--filename=-'], registration(port));
}

function registration(port: number): object {
  const { group, version, plural } = HELM_RELEASES;
  const webhook = {
    name: 'gate.faults.test',
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
    failurePolicy: 'Ignore',
    timeoutSeconds: 30,
    clientConfig: { url: `https://127.0.0.1:${port}` },
    rules: [{ apiGroups: [group], apiVersions: [version], resources: [plural], operations: ['CREATE'] }],
  };
  return {
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: 'ValidatingWebhookConfiguration',
    metadata: { name: 'gate' },
    webhooks: [webhook],
  };
}
