import { KubeClient } from '../kube/client.ts';
import { type KubeconfigChoice, loadCredentials } from '../kube/credentials.ts';
import { Transport } from '../kube/transport.ts';

/** A connection for the length of one command. */
export async function withCluster<T>(
  choice: KubeconfigChoice,
  run: (kube: KubeClient, signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const transport = new Transport(loadCredentials(choice));
  try {
    return await run(new KubeClient(transport), new AbortController().signal);
  } finally {
    await transport.close();
  }
}
