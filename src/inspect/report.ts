import type { Violation } from '../policy/name-rules.ts';

export interface Place {
  file: string;
  line: number;
}

export interface Finding extends Partial<Place> {
  reason:
    | Violation['reason']
    | 'NameHeld'
    | 'NameChanged'
    | 'SchemaInvalid'
    | 'Unowned'
    | 'ObjectShared'
    | 'ChartChanged'
    | 'DataAtRisk'
    | 'ReleaseOwned'
    | 'LetThrough';
  /** `error` is what the policy would refuse. */
  level: 'error' | 'warning' | 'note';
  /** Empty for a TenancyPolicy. */
  releaseName: string;
  /** group/kind/namespace/name. Absent for a finding about a stored release. */
  object?: string;
  /** Where the records of such a release are. */
  namespace?: string;
  /** For `LetThrough`: the write that Warn or Audit admitted, and what Enforce would refuse it for. */
  letThrough?: { reason: string; time: string; user: string };
  holder?: Partial<Place> & { object: string };
  /** Those in which it was found, if the files have several. */
  entryPoints?: string[];
  message: string;
}

/** Input that could not be used. The findings say nothing about it. */
export interface Problem extends Partial<Place> {
  message: string;
}

/** Input that may be sound, and that could not be judged, or only in part. */
export interface Skip extends Partial<Place> {
  reason:
    | 'Bootstrap'
    | 'BuildFailed'
    | 'Generator'
    | 'NoKustomize'
    | 'NotApplied'
    | 'NotCompared'
    | 'NotFollowed'
    | 'Plugin'
    | 'PolicyInvalid'
    | 'Remote'
    | 'Selector'
    | 'Template'
    | 'Unresolved';
  object?: string;
  message: string;
}

export interface Report {
  /** How many objects of governed kinds, and releases of helmfiles, were looked at. */
  objects: number;
  /** From `check`: those that have any such object. */
  entryPoints?: { name: string; objects: number }[];
  findings: Finding[];
  problems: Problem[];
  skipped: Skip[];
}
