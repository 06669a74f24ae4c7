import { DNS_SUBDOMAIN } from '../api/fields.ts';
import { isRecord, type KubeObject } from '../api/object.ts';
import { shorten } from './digest.ts';

export const MAX_RELEASE_NAME = 53;

export interface ReleaseName {
  name: string;
  /** Where the name came from, worded to follow it in a message. */
  origin: string;
}

export function defaultReleaseName(namespace: string, name: string): string {
  return shorten(`${namespace}-${name}`, MAX_RELEASE_NAME, 12);
}

/** `spec.releaseName`, if it is set. As in helm-crd, an empty one is not. */
export function explicitReleaseName({ spec }: KubeObject): string | undefined {
  const name = isRecord(spec) ? spec['releaseName'] : undefined;
  return typeof name === 'string' && name !== '' ? name : undefined;
}

/** The release name of a HelmRelease of ours. */
export function effectiveReleaseName(object: KubeObject): ReleaseName {
  const { namespace = '', name } = object.metadata;
  const byDefault = defaultReleaseName(namespace, name);
  const explicit = explicitReleaseName(object);
  // The default is written into the spec before validation, so only its value gives it away.
  if (explicit !== undefined && explicit !== byDefault) return { name: explicit, origin: 'from spec.releaseName' };
  const cut = byDefault === `${namespace}-${name}` ? '' : `, shortened to ${MAX_RELEASE_NAME} characters`;
  return { name: byDefault, origin: `the default, <namespace>-<name>${cut}` };
}

/** Why Helm would refuse this release name, if it would. */
export function releaseNameProblem(name: string): string | undefined {
  if (name.length > MAX_RELEASE_NAME) return `it has ${name.length} characters and Helm allows ${MAX_RELEASE_NAME}`;
  if (DNS_SUBDOMAIN.test(name)) return undefined;
  return 'Helm allows only lower-case letters, digits, "-" and ".", with a letter or digit at each end and around each "."';
}
