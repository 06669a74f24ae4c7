import { randomBytes } from 'node:crypto';

export interface KeyPair {
  cert: string;
  key: string;
}

export const DAY_MS = 86_400_000;
const CA_DAYS = 3650;
const LEAF_DAYS = 365;
// For API servers whose clocks run behind.
const BACKDATE_MS = 3_600_000;

type Options = NonNullable<Parameters<typeof import('selfsigned').generate>[1]>;

async function issue(commonName: string, days: number, now: number, options: Options): Promise<KeyPair> {
  // Loaded here because almost every start finds its certificate already made.
  const { generate } = await import('selfsigned');
  const pems = await generate([{ name: 'commonName', value: commonName }], {
    keyType: 'ec',
    algorithm: 'sha256',
    notBeforeDate: new Date(now - BACKDATE_MS),
    notAfterDate: new Date(now + days * DAY_MS),
    ...options,
  });
  // selfsigned leaves out the last newline, without which joined certificates do not parse.
  return { cert: `${pems.cert.trim()}\n`, key: `${pems.private.trim()}\n` };
}

export function issueAuthority(now: number): Promise<KeyPair> {
  // Leaves carry no key identifier, so verifiers tell two generations apart by subject.
  return issue(`helm-tenancy-ca-${randomBytes(6).toString('hex')}`, CA_DAYS, now, {
    extensions: [
      { name: 'basicConstraints', cA: true, critical: true },
      { name: 'keyUsage', keyCertSign: true, digitalSignature: true, critical: true },
    ],
  });
}

export function issueLeaf(ca: KeyPair, dnsName: string, now: number): Promise<KeyPair> {
  return issue('helm-tenancy', LEAF_DAYS, now, {
    ca,
    extensions: [
      { name: 'basicConstraints', cA: false, critical: true },
      { name: 'keyUsage', digitalSignature: true, critical: true },
      { name: 'extKeyUsage', serverAuth: true },
      { name: 'subjectAltName', altNames: [{ type: 2, value: dnsName }] },
    ],
  });
}
