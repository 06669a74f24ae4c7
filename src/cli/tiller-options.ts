import { type Command, InvalidArgumentError } from 'commander';
import type { TillerAddress } from '../tiller/client.ts';

export interface TillerTlsOptions {
  tillerCa?: string;
  tillerCert?: string;
  tillerKey?: string;
  tillerServerName?: string;
}

export function hostAndPort(text: string): string {
  if (!/^([\w.-]*|\[[\da-f:]+\]):\d{1,5}$/i.test(text)) throw new InvalidArgumentError('Expected host:port.');
  // Go reads ":44134" as this machine.
  return text.startsWith(':') ? `127.0.0.1${text}` : text;
}

export function withTillerTlsOptions(command: Command): Command {
  return command
    .option('--tiller-ca <file>', 'reach Tiller over TLS, trusting this CA')
    .option('--tiller-cert <file>', 'client certificate for a Tiller with --tls-verify')
    .option('--tiller-key <file>', "that certificate's key")
    .option('--tiller-server-name <name>', "the name in Tiller's certificate (default: its host)");
}

export function tillerAddress(host: string, options: TillerTlsOptions): TillerAddress {
  const { tillerCa: ca, tillerCert: cert, tillerKey: key, tillerServerName: serverName } = options;
  if ((cert === undefined) !== (key === undefined)) throw new Error('--tiller-cert and --tiller-key go together');
  if (ca !== undefined) return { host, tls: { ca, cert, key, serverName } };
  if ((cert ?? serverName) !== undefined) throw new Error('TLS to Tiller needs --tiller-ca');
  return { host };
}
