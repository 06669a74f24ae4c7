import { ReleaseFailure } from '../api/failure.ts';
import { CHART_ROOT, type ChartFiles } from './archive.ts';

const SCHEMA_PATH = new RegExp(`^${CHART_ROOT}values\\.schema\\.json$`);
const REFERENCES = ['$ref', '$dynamicRef', '$recursiveRef'];
/** The drafts that Helm has built in. It would download any other meta-schema. */
const KNOWN_DRAFT = /^https?:\/\/json-schema\.org\/(draft-0[467]\/|draft\/(2019-09|2020-12)\/)?schema#?$/;

/**
 * Helm follows a schema's references to any URL or local file. This takes them out, so the values they describe go
 * unchecked and the rest of the schema still applies. Returns the paths of the schemas that had some.
 */
export function dropExternalReferences(files: ChartFiles): string[] {
  const changed = new Set<string>();
  for (const [path, content] of files) {
    if (!SCHEMA_PATH.test(path) || content.length === 0) continue;
    try {
      const schema: unknown = JSON.parse(new TextDecoder().decode(content), (key, value: unknown) => {
        if (typeof value !== 'string') return value;
        const external = REFERENCES.includes(key)
          ? !value.startsWith('#')
          : key === '$schema' && !KNOWN_DRAFT.test(value);
        if (external) changed.add(path);
        return external ? undefined : value;
      });
      // Written back even when unchanged, so that Helm reads what we read.
      files.set(path, Buffer.from(JSON.stringify(schema)));
    } catch {
      throw new ReleaseFailure('ChartInvalid', `the chart's ${JSON.stringify(path.slice(0, 200))} is not valid JSON.`);
    }
  }
  return [...changed];
}
