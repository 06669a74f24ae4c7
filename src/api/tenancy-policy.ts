import { z } from 'zod';
import type { Resource } from './object.ts';
import { releaseSettings } from './release-settings.ts';

export const TENANCY_POLICIES: Resource = {
  group: 'helm-tenancy.dev',
  version: 'v1alpha1',
  kind: 'TenancyPolicy',
  plural: 'tenancypolicies',
  namespaced: false,
};

export const POLICY_NAME = 'default';

export const tenancyPolicySpec = z.object({ ...releaseSettings.shape });

export type TenancyPolicySpec = z.infer<typeof tenancyPolicySpec>;
