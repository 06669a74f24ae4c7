import { TENANCY_POLICIES } from '../../api/tenancy-policy.ts';
import { messageOf } from '../../kube/errors.ts';
import { compilePolicy, type Policy } from '../../policy/policy.ts';
import { readEntries } from '../read/documents.ts';
import { readText } from '../read/files.ts';
import type { Problem } from '../report.ts';
import { specOf, unknownFields } from './schema.ts';

export async function readPolicy(file: string): Promise<Policy> {
  try {
    const problems: Problem[] = [];
    const policies = readEntries(file, await readText(file), problems).filter(
      ({ value }) => value['kind'] === TENANCY_POLICIES.kind,
    );
    if (problems[0] !== undefined) throw new Error(`line ${problems[0].line}: ${problems[0].message}`);
    if (policies.length !== 1) throw new Error(`expected one TenancyPolicy, found ${policies.length}`);
    const value = policies[0]?.value ?? {};
    const policy = compilePolicy(specOf(value));
    // kubectl refuses these too. Here a misspelt rule would make everything look clean.
    const [unknown] = unknownFields(value, TENANCY_POLICIES);
    if (unknown !== undefined) throw new Error(`${unknown}: unknown field`);
    return policy;
  } catch (error) {
    throw new Error(`--policy ${file}: ${messageOf(error)}`, { cause: error });
  }
}
