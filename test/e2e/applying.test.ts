import { useLab } from '../lab/test-lab.ts';
import { applying } from './applying.suite.ts';
import { data } from './data.suite.ts';
import { drift } from './drift.suite.ts';
import { fields } from './fields.suite.ts';

// Helm only renders, so its version makes no difference to these.
const lab = useLab({ policy: { maxAttempts: 2 } });
for (const suite of [fields, applying, data, drift]) suite(lab);
