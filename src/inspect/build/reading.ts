import type { Skip } from '../report.ts';
import type { Applied } from './context.ts';
import type { HelmfileRelease } from './helmfile/release.ts';

/** What goes to one cluster, and from there to others. */
export interface EntryPoint {
  /** The folder that has all its roots, or its helmfile. */
  name: string;
  /** Set if it is in a folder `clusters/NAME`. */
  clusterFolder?: string;
  /** Its Kustomizations, Applications and the like. Two entry points that share one are for different clusters. */
  controllerObjects: Set<string>;
  objects: Omit<Applied, 'root'>[];
  /** What helmfile installs, with no object to stand for it. */
  releases: HelmfileRelease[];
}

/** What the files come to. */
export interface Reading {
  entryPoints: EntryPoint[];
  skipped: Skip[];
}
