import { z } from 'zod';
import { describeIssues } from '../api/fields.ts';
import { isRecord, type KubeObject } from '../api/object.ts';

export const REVIEW_TYPE = { apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview' } as const;

const isTextOrAbsent = (value: unknown): boolean => value === undefined || typeof value === 'string';

// Checked in place and never copied: objects are large, and a copy would drop the fields we do not name.
const object = z.custom<KubeObject>(
  (value) =>
    isRecord(value) &&
    isRecord(value['metadata']) &&
    isTextOrAbsent(value['metadata']['name']) &&
    isTextOrAbsent(value['metadata']['namespace']),
  'expected an object whose metadata has its name and namespace as text',
);

const request = z.object({
  uid: z.string().min(1).max(128),
  kind: z.object({ group: z.string().max(253), version: z.string().max(63), kind: z.string().max(63) }),
  resource: z.object({ resource: z.string().max(63) }).optional(),
  operation: z.enum(['CREATE', 'UPDATE', 'DELETE', 'CONNECT']),
  namespace: z.string().max(63).optional(),
  subResource: z.string().optional(),
  userInfo: z.object({
    username: z.string().optional(),
    uid: z.string().optional(),
    groups: z.array(z.string()).optional(),
    extra: z.record(z.string(), z.array(z.string())).optional(),
  }),
  object: object.nullish(),
  oldObject: object.nullish(),
  dryRun: z.boolean().optional(),
  options: z
    .object({
      preconditions: z.object({ uid: z.string().nullish() }).nullish(),
      propagationPolicy: z.string().nullish(),
    })
    .nullish(),
});

const review = z.object({ apiVersion: z.literal(REVIEW_TYPE.apiVersion), kind: z.literal(REVIEW_TYPE.kind), request });

export type AdmissionRequest = z.infer<typeof request>;

/** A CREATE or UPDATE of the object itself: the only requests that can take a name. */
export interface Write extends AdmissionRequest {
  object: KubeObject;
  /** Set exactly on an UPDATE. */
  oldObject: KubeObject | undefined;
}

export type ParsedReview = { request: AdmissionRequest } | { problem: string; uid: string | undefined };

export function parseReview(body: unknown): ParsedReview {
  const parsed = review.safeParse(body);
  if (!parsed.success) {
    const uid = z.object({ request: request.pick({ uid: true }) }).safeParse(body).data?.request.uid;
    return { problem: describeIssues(parsed.error, 'review').slice(0, 500), uid };
  }
  const { operation, object, oldObject, uid } = parsed.data.request;
  if ((operation === 'CREATE' || operation === 'UPDATE') && !object) return { problem: 'it has no object', uid };
  if (operation === 'UPDATE' && !oldObject) return { problem: 'it is an UPDATE with no oldObject', uid };
  if (oldObject && !oldObject.metadata.name) return { problem: 'its oldObject has no name', uid };
  return parsed.data;
}

export function asWrite(request: AdmissionRequest): Write | undefined {
  const { operation, object, oldObject, subResource } = request;
  if (!object || subResource || (operation !== 'CREATE' && operation !== 'UPDATE')) return undefined;
  return { ...request, object, oldObject: operation === 'UPDATE' ? (oldObject ?? undefined) : undefined };
}
