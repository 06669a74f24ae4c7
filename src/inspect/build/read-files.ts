import { isToolFile, type ListedFile } from '../read/files.ts';
import type { Manifests } from '../read/manifests.ts';
import type { Skip } from '../report.ts';
import { type BuildOptions, buildEntryPoints, readPlainly } from './entry-points.ts';
import { helmfileEntryPoints, type ListedHelmfile } from './helmfile/entry-points.ts';
import { asHelmfile } from './helmfile/shape.ts';
import { otherToolSkips } from './other-tools.ts';
import type { Reading } from './reading.ts';
import { opaqueSkips, templateSkips } from './unseen.ts';

/** Gives each file to the reader of its tool, and gathers what they find. */
export async function readFiles(
  listed: ListedFile[],
  manifests: Manifests,
  options: BuildOptions & { build: boolean; kinds: string[] },
): Promise<Reading> {
  const helmfiles: ListedHelmfile[] = [];
  const others: [ListedFile, string][] = [];
  const skipped: Skip[] = [];
  for (const file of listed) {
    const text = await manifests.readListed(file);
    const helmfile = asHelmfile(manifests.shown(file.real), text);
    if (helmfile !== undefined) helmfiles.push({ ...file, helmfile });
    else others.push([file, text]);
  }
  const fromHelmfiles = await helmfileEntryPoints(helmfiles, manifests);
  const files: ListedFile[] = [];
  // A base need not have a helmfile's shape, so only now is it known which files are manifests.
  for (const [file, text] of others.filter(([{ real }]) => !fromHelmfiles.files.has(real))) {
    const shown = manifests.shown(file.real);
    const ofOtherTools = otherToolSkips(shown, text);
    skipped.push(...ofOtherTools);
    // A manifest that the user names may be called anything.
    if (isToolFile(file.path) && (file.folder !== undefined || ofOtherTools.length > 0)) {
      skipped.push(...templateSkips(shown, text, options.kinds));
    } else {
      files.push(file);
      manifests.add(file, text);
      skipped.push(...opaqueSkips(file.real, manifests));
    }
  }
  const fromManifests = options.build
    ? await buildEntryPoints(files, manifests, options)
    : readPlainly(files, manifests);

  const releases = fromHelmfiles.entryPoints.flatMap((it) => it.releases);
  return {
    entryPoints:
      options.oneCluster || !options.build
        ? fromManifests.entryPoints.map((only) => ({ ...only, releases }))
        : [...fromManifests.entryPoints, ...fromHelmfiles.entryPoints],
    skipped: [...skipped, ...fromManifests.skipped, ...fromHelmfiles.skipped],
  };
}
