import { join } from 'node:path';
import { execa } from 'execa';
import { ROOT } from './tools.ts';

/** The path of a program that only Debian packages. Undefined where it cannot be had, which CI does not accept. */
export async function debianTool(debianPackage: string, program: string): Promise<string | undefined> {
  const { failed, stderr } = await execa(join(ROOT, 'scripts/unpack-debian-tool.sh'), [debianPackage, program], {
    reject: false,
  });
  if (!failed) return join(ROOT, '.tools/debian/bin', program);
  if (process.env['CI']) throw new Error(`cannot get ${program}: ${stderr}`);
  console.warn(`Skipping the tests that need ${program}, from Debian's ${debianPackage} package: ${stderr}`);
  return undefined;
}
