import { releaseSuites } from './release-suites.ts';

releaseSuites(4);
