import { type HelmRelease, RETRY_ANNOTATION } from '../api/helm-release.ts';
import { digest } from './digest.ts';
// People ask for a retry or a repair by a new value in an annotation. The status and the records keep only its digest.

export function retryIdOf({ metadata }: HelmRelease): string | undefined {
  const value = metadata.annotations?.[RETRY_ANNOTATION];
  return value && digest(value, 16);
}

export function repairIdOf(annotation: string): string {
  return digest(annotation, 16);
}
