import { expect, test } from 'vitest';
import { bindDeployer } from '../../src/deployer/binding.ts';
import type { Deployer } from '../../src/deployer/deployer.ts';

/** How often the authorizer is asked, if it learns of a binding that exists already only at the third time. */
async function questionsFor(ageMs: number): Promise<number> {
  const metadata = { creationTimestamp: new Date(Date.now() - ageMs).toISOString() };
  const own = { clock: Date, get: async () => ({ metadata, roleRef: { name: 'role' } }) };
  let asked = 0;
  const deployer = { namespace: 'a', role: 'role', own, may: async () => ++asked === 3 };
  await bindDeployer(deployer as unknown as Deployer);
  return asked;
}

test("a pass waits for the authorizer to learn of another release's new binding, and not of an old one", async () => {
  expect([await questionsFor(0), await questionsFor(60_000)]).toEqual([3, 0]);
});
