import { useLab } from '../lab/test-lab.ts';
import { releaseSuites } from './release-suites.ts';

releaseSuites((options) => useLab({ ...options, helm: 3 }));
