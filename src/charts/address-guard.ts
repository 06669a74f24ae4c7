import { BlockList, isIPv4 } from 'node:net';
import type { Subnet } from '../policy/release-policy.ts';

const familyOf = (address: string): 'ipv4' | 'ipv6' => (isIPv4(address) ? 'ipv4' : 'ipv6');

// A BlockList matches an IPv4-mapped IPv6 address against IPv4 rules too.
function listOf(subnets: Subnet[]): BlockList {
  const list = new BlockList();
  for (const { address, prefix } of subnets) list.addSubnet(address, prefix, familyOf(address));
  return list;
}

const GUARDED = listOf([
  { address: '127.0.0.0', prefix: 8 },
  { address: '::1', prefix: 128 },
  // Connecting to an unspecified address reaches this host.
  { address: '0.0.0.0', prefix: 8 },
  { address: '::', prefix: 128 },
  { address: '169.254.0.0', prefix: 16 },
  { address: 'fe80::', prefix: 10 },
  // Cloud metadata services that live outside the link-local ranges.
  { address: 'fd00:ec2::254', prefix: 128 },
  { address: '100.100.100.200', prefix: 32 },
]);

/** Tenants choose URLs, and these addresses would reach our own pod or the node's metadata service. */
export function mayConnect(address: string, allowed: Subnet[]): boolean {
  const family = familyOf(address);
  return !GUARDED.check(address, family) || listOf(allowed).check(address, family);
}
