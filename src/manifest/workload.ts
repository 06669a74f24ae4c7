import { z } from 'zod';

// The fields of Kubernetes' own kinds that say how a workload is doing.

const count = z.number().catch(0);
export const conditions = z
  .array(
    z.object({
      type: z.string(),
      status: z.string(),
      reason: z.string().catch(''),
      observedGeneration: z.number().optional().catch(undefined),
    }),
  )
  .catch([]);
const strategy = z
  .object({
    type: z.string().optional(),
    rollingUpdate: z.object({ partition: count }).optional(),
  })
  .optional();

export const workload = z.object({
  spec: z.object({
    replicas: z.number().catch(1),
    paused: z.boolean().catch(false),
    suspend: z.boolean().catch(false),
    updateStrategy: strategy,
    type: z.string().optional(),
    externalIPs: z.array(z.string()).catch([]),
  }),
  status: z
    .object({
      observedGeneration: count,
      replicas: count,
      readyReplicas: count,
      updatedReplicas: count,
      availableReplicas: count,
      desiredNumberScheduled: count,
      numberAvailable: count,
      updatedNumberScheduled: count,
      numberReady: count,
      phase: z.string().optional(),
      startTime: z.string().optional(),
      containerStatuses: z
        .array(z.object({ state: z.object({ waiting: z.object({ reason: z.string() }).optional() }) }))
        .catch([]),
      conditions,
      loadBalancer: z.object({ ingress: z.array(z.unknown()).optional() }).optional(),
    })
    .prefault({} as never),
});

export type Workload = z.infer<typeof workload>;

export function holds(
  { status }: { status: Pick<Workload['status'], 'conditions'> },
  type: string,
  value = 'True',
): boolean {
  return status.conditions.some((it) => it.type === type && it.status === value);
}
