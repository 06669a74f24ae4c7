import { LEASES } from '../../src/api/built-in.ts';
import { LEASE_NAME } from '../../src/api/installation.ts';
import { type Entry, type LeaseObject, membersIn } from '../../src/replicas/members.ts';
import { SLOTS, slotOf } from '../../src/replicas/slots.ts';
import { soon, type Tenant } from './tenant.ts';
import type { TestLab } from './test-lab.ts';
import { until } from './wait.ts';

type Share = Entry & { leads: boolean };

/** What the Lease says of each of the lab's reconcilers, by process name. */
export async function shares({ cluster, product }: TestLab): Promise<Map<string, Share>> {
  const lease = await cluster.admin.get<LeaseObject>(LEASES, { namespace: 'helm-tenancy', name: LEASE_NAME }, soon());
  const { leader, entries } = membersIn(lease);
  const found = new Map<string, Share>();
  for (const name of product.reconcilers) {
    const port = await cluster.port(`${name}-health`);
    const entry = entries.find(({ identity, state }) => identity.includes(`:${port}_`) && state !== 'evicted');
    if (entry !== undefined) found.set(name, { ...entry, leads: entry.identity === leader });
  }
  return found;
}

/** Resolves once the reconcilers that are running have equal shares. */
export function balanced(lab: TestLab): Promise<Map<string, Share>> {
  return until('equal shares', async () => {
    const running = lab.product.reconcilers.filter((name) => lab.cluster.processes.pid(name));
    const now = await shares(lab);
    return running.every((name) => Math.abs((now.get(name)?.slots.length ?? 0) - SLOTS / running.length) < 1) && now;
  });
}

let tenants = 0;

/** A new tenant in one of these slots, which it has to itself as far as `slots` goes: that slot is taken out. */
export function tenantIn(lab: TestLab, slots: number[]): Promise<Tenant> {
  for (;;) {
    const namespace = `placed-${++tenants}`;
    const index = slots.indexOf(slotOf(namespace));
    if (index === -1) continue;
    slots.splice(index, 1);
    return lab.tenant(namespace);
  }
}
