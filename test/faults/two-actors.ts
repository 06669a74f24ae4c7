import { hash } from 'node:crypto';
import type { Violation } from './checker.ts';

const users = ['system:serviceaccount:helm-tenancy:helm-tenancy'];
const verbs = ['create', 'update', 'patch', 'delete'];
const [LEASES, TOKENS] = [
  { group: 'coordination.k8s.io', resources: ['leases'] },
  { group: '', resources: ['serviceaccounts/token'] },
];

/** etcd does not know who wrote. The API server's audit log has the token of each write, and what it was bound to. */
export const WRITERS_AUDIT_RULES = [
  { level: 'Request', users, verbs, resources: [LEASES, TOKENS] },
  { level: 'Metadata', users, verbs },
];

interface Listed {
  identity: string;
  slots: number[];
  fence?: { uid?: string };
}

const slotOf = (namespace: string): number => hash('sha256', namespace, 'buffer').readUInt32BE() % 256;

/** Writes for a release, by Helm or to its HelmRelease, that were stored while another reconciler had its namespace. */
export function twoActors(audit: any[]): { violations: Violation[]; writes: number } {
  const stored = audit
    .filter(({ responseStatus, requestURI }) => responseStatus?.code < 300 && !requestURI.includes('dryRun='))
    .sort((a, b) => a.requestReceivedTimestamp.localeCompare(b.requestReceivedTimestamp));
  const secretOfToken = new Map<string, string>();
  const violations: Violation[] = [];
  let [members, writes] = [[] as Listed[], 0];
  for (const {
    verb,
    objectRef,
    requestObject,
    annotations,
    user,
    impersonatedUser,
    requestReceivedTimestamp,
  } of stored) {
    const { resource, subresource, namespace, name = '' } = objectRef;
    if (resource === 'leases') {
      members = JSON.parse(requestObject.metadata.annotations['helm-tenancy.dev/replicas']);
    } else if (subresource === 'token') {
      const token = annotations['authentication.kubernetes.io/issued-credential-id'];
      secretOfToken.set(token, requestObject.spec.boundObjectRef.uid);
    } else if (namespace !== undefined && (impersonatedUser !== undefined || resource === 'helmreleases')) {
      writes += 1;
      const secret = secretOfToken.get(user.extra['authentication.kubernetes.io/credential-id'][0]);
      const holder = members.find(({ slots }) => slots.includes(slotOf(namespace)));
      if (holder === undefined || holder.fence?.uid === secret) continue;
      const detail = `${verb} of ${resource} ${namespace}/${name} at ${requestReceivedTimestamp}, which ${holder.identity} had`;
      violations.push({ rule: 'two-actors', detail });
    }
  }
  return { violations, writes };
}
