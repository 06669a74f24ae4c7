import { type Command, InvalidArgumentError, Option } from 'commander';
import { duration, durationSeconds } from '../api/fields.ts';
import { findCondition, type HelmRelease } from '../api/helm-release.ts';
import type { Following } from '../operate/follow.ts';
import type { Cluster } from './cluster.ts';
import { displayed, type OutputOptions, outputOption, print } from './output.ts';
import { sessionOf } from './session.ts';

export interface FollowOptions extends OutputOptions {
  timeout: number;
}

function seconds(text: string): number {
  if (!duration.safeParse(text).success) throw new InvalidArgumentError('Expected a duration such as 90s or 5m.');
  return durationSeconds(text);
}

/** For a command that waits for the reconciler's result. */
export function withFollowOptions(command: Command): Command {
  return command
    .addOption(
      new Option('--timeout <duration>', 'how long to wait for the result').argParser(seconds).default(600, '10m'),
    )
    .addOption(outputOption());
}

export function followingOf(cluster: Cluster, { timeout, output }: FollowOptions): Following {
  const say = output === 'text' ? console.log : console.error;
  return { ...sessionOf(cluster), timeoutSeconds: timeout, progress: (line) => say(displayed(line)) };
}

/** If the `required` conditions are well, it prints the first one's message. Otherwise it prints what `why` would. */
export async function printResult(
  object: HelmRelease,
  session: Following,
  options: FollowOptions,
  required = ['Ready'],
): Promise<void> {
  const { why, describeWhy } = await import('../operate/why.ts');
  const answer = await why(object, session);
  // That the deployer may not read an object does not show that anything is wrong with it.
  const failed = answer.problems.filter(({ type, reason }) => required.includes(type) && reason !== 'Unreadable');
  const ready = !failed.some(({ type }) => type === 'Ready');
  const [message = ''] = required.flatMap((type) => findCondition(object.status, type)?.message ?? []);
  print({ ready, ...answer }, (it) => (failed.length === 0 ? message : describeWhy(it)), options);
  process.exitCode = failed.length === 0 ? 0 : 1;
}
