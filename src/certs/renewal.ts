import { createPrivateKey, X509Certificate } from 'node:crypto';
import { DAY_MS, issueAuthority, issueLeaf, type KeyPair } from './issue.ts';

/** The certificate Secret's data, decoded. */
export interface CertificateData {
  'tls.crt': string;
  'tls.key': string;
  /** Every CA to trust. The first signs the leaf; a second is coming in or going out. */
  'ca.crt': string;
  'ca.key': string;
  /** The second CA's key, while that one is coming in. */
  'next-ca.key'?: string;
}

export interface Circumstances {
  dnsName: string;
  now: number;
  /** The bundle has been in the webhook configurations long enough for every API server and replica to follow. */
  settled: boolean;
  /** Start a rotation although the CA is not near its end. */
  rotate?: boolean;
}

const RENEW_LEAF_BEFORE_MS = 90 * DAY_MS;
// Longer than a leaf lives, so that no leaf outlasts its CA.
const ROTATE_CA_BEFORE_MS = 730 * DAY_MS;

/** Undefined unless both parse and belong together. */
export function certificateOf({ cert, key }: KeyPair): X509Certificate | undefined {
  try {
    const certificate = new X509Certificate(cert);
    return certificate.checkPrivateKey(createPrivateKey(key)) ? certificate : undefined;
  } catch {
    return undefined;
  }
}

/**
 * What the Secret should hold next, or `data` itself. A CA is replaced in three steps with a wait between them: trust
 * both, switch the leaf, drop the old one. API servers pick a bundle up one by one and never say that they have.
 */
export async function renewed(
  data: CertificateData,
  { dnsName, now, settled, rotate }: Circumstances,
): Promise<CertificateData> {
  const validFor = (certificate: X509Certificate, ms: number): boolean => certificate.validToDate.getTime() > now + ms;
  const signedBy = async (authority: KeyPair, otherCa = ''): Promise<CertificateData> => {
    const leaf = await issueLeaf(authority, dnsName, now);
    return { 'tls.crt': leaf.cert, 'tls.key': leaf.key, 'ca.crt': authority.cert + otherCa, 'ca.key': authority.key };
  };

  const [first = '', second] = data['ca.crt'].split(/(?=-----BEGIN CERTIFICATE-----)/);
  const authority = { cert: first, key: data['ca.key'] };
  const ca = certificateOf(authority);
  if (ca === undefined || !validFor(ca, 0)) return signedBy(await issueAuthority(now));

  const leaf = certificateOf({ cert: data['tls.crt'], key: data['tls.key'] });
  if (!(leaf?.verify(ca.publicKey) && leaf.checkHost(dnsName) && validFor(leaf, RENEW_LEAF_BEFORE_MS))) {
    return { ...data, ...(await signedBy(authority, second)) };
  }

  if (second === undefined) {
    if (!rotate && validFor(ca, ROTATE_CA_BEFORE_MS)) return data;
    const next = await issueAuthority(now);
    return { ...data, 'ca.crt': first + next.cert, 'next-ca.key': next.key };
  }
  if (!settled) return data;
  const { 'next-ca.key': key = '', ...rest } = data;
  return certificateOf({ cert: second, key }) ? signedBy({ cert: second, key }, first) : { ...rest, 'ca.crt': first };
}
