import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { KubeClient } from '../kube/client.ts';
import { injectCaBundle } from './ca-bundle.ts';
import type { KeyPair } from './issue.ts';
import { certificateOf } from './renewal.ts';

export interface MountedOptions {
  kube: KubeClient;
  directory: string;
  /** Whether to put the folder's ca.crt into the webhook configurations. */
  inject: boolean;
}

/** A certificate that someone else issues. It rejects a pair that is half replaced, so the last good one stays in use. */
export async function mountedCertificate(
  { kube, directory, inject }: MountedOptions,
  signal: AbortSignal,
): Promise<KeyPair> {
  const read = (name: string): Promise<string> => readPem(join(directory, name));
  const keyPair = { cert: await read('tls.crt'), key: await read('tls.key') };
  if (certificateOf(keyPair) === undefined)
    throw new Error(`tls.crt and tls.key in ${directory} are not a PEM certificate and its key`);
  if (inject) await injectCaBundle(kube, await read('ca.crt'), signal);
  return keyPair;
}

/** Without a byte-order mark, behind which Go finds no certificate. */
export async function readPem(path: string): Promise<string> {
  const text = new TextDecoder().decode(await readFile(path));
  if (!text.includes('-----BEGIN ')) throw new Error(`${path} is not a PEM file`);
  return text;
}
