import { ReleaseFailure } from '../../api/failure.ts';
import type { PickVersion } from '../../charts/version.ts';
import { EngineError } from '../engine-error.ts';
import type { HelmProgram } from './program.ts';

/** Helm reads ranges differently from npm's semver, so it is asked itself, about a made-up local index. */
export function helmVersionPicker(helm: HelmProgram): PickVersion {
  return async (versions, range, signal) => {
    if (versions.includes(range)) return range;
    const entries = { chart: versions.map((version) => ({ apiVersion: 'v2', name: 'chart', version, urls: ['x'] })) };
    const files = {
      'repositories.yaml': JSON.stringify({ repositories: [{ name: 'local', url: 'file:///none' }] }),
      'local-index.yaml': JSON.stringify({ apiVersion: 'v1', entries }),
    };
    const local = ['--repository-config=repositories.yaml', '--repository-cache=.'];
    try {
      const args = ['search', 'repo', ...local, `--version=${range || '*'}`, '--output=json'];
      const output = await helm.run({ doing: 'choosing the version', args, files }, signal);
      return (JSON.parse(new TextDecoder().decode(output)) as { version: string }[])[0]?.version;
    } catch (error) {
      if (!(error instanceof EngineError && /constraint/.test(error.message))) throw error;
      const message = `spec.version ${JSON.stringify(range)} is neither a version nor a range.`;
      throw new ReleaseFailure('InvalidSpec', message);
    }
  };
}
