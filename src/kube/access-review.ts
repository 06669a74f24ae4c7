import { ACCESS_REVIEWS, SELF_ACCESS_REVIEWS } from '../api/built-in.ts';
import type { Permission } from '../api/helm-release.ts';
import type { KubeClient } from './client.ts';

export interface Subject {
  username?: string;
  uid?: string;
  groups?: string[];
  extra?: Record<string, string[]>;
}

interface Answer {
  status: { allowed: boolean };
}

export async function subjectMay(
  kube: KubeClient,
  { username, ...subject }: Subject,
  resourceAttributes: Permission,
  signal: AbortSignal,
): Promise<boolean> {
  const spec = { user: username, ...subject, resourceAttributes };
  return (await kube.create<Answer>(ACCESS_REVIEWS, { metadata: { name: '' }, spec }, signal)).status.allowed;
}

/** Asks about the client's own identity, which may be an impersonated one. Everyone is allowed to. */
export async function selfMay(kube: KubeClient, resourceAttributes: Permission, signal: AbortSignal): Promise<boolean> {
  const spec = { resourceAttributes };
  return (await kube.create<Answer>(SELF_ACCESS_REVIEWS, { metadata: { name: '' }, spec }, signal)).status.allowed;
}
