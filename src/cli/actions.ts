import { Command } from 'commander';
import type { HelmRelease } from '../api/helm-release.ts';
import type { Following } from '../operate/follow.ts';
import { changeCluster, type KubectlOptions, withKubectlOptions } from './cluster.ts';
import { type FollowOptions, followingOf, printResult, withFollowOptions } from './following.ts';
import { wholeNumber } from './options.ts';
import { print } from './output.ts';
import { type RecordOptions, withRecordOptions, withRecords } from './session.ts';

// The commands that ask the reconciler to do something to one HelmRelease, and wait for the result.

type Actions = typeof import('../operate/actions.ts');
type Act = (actions: Actions, object: HelmRelease, session: Following, options: FollowOptions) => Promise<void>;

function actionCommand(command: Command, description: string, act: Act): Command {
  withFollowOptions(command).description(description).argument('<name>', 'the HelmRelease');
  return command.action(async (name: string) => {
    const options = command.opts<KubectlOptions & FollowOptions>();
    const [actions, { getHelmRelease }] = await Promise.all([
      import('../operate/actions.ts'),
      import('../operate/session.ts'),
    ]);
    await changeCluster(options, async (cluster) => {
      const session = followingOf(cluster, options);
      await act(actions, await getHelmRelease(name, session), session, options);
    });
  });
}

const named = (name: string): Command => withKubectlOptions(new Command(name));

export function retryCommand(): Command {
  const description =
    'Try a HelmRelease again now, and exit with 0 if it is then Ready and its objects are as it made them.';
  return actionCommand(named('retry'), description, async ({ retry }, object, session, options) =>
    printResult(await retry(object, session), session, options, ['Ready', 'Drifted']),
  );
}

export function repairCommand(): Command {
  const description = "Undo changes to a release's objects once, in any drift mode, and exit with 0 if none is left.";
  return actionCommand(named('repair'), description, async ({ repair }, object, session, options) =>
    printResult(await repair(object, session), session, options, ['Drifted', 'Ready']),
  );
}

export function rollbackCommand(): Command {
  const description = 'Go back to an earlier revision, and stay there until the spec or its values change, or resume.';
  const command = withRecordOptions(new Command('rollback'));
  return actionCommand(command, description, async (_actions, object, session, options) => {
    const { rollback } = await import('../operate/rollback.ts');
    const [, revision] = command.processedArgs as [string, number | undefined];
    const result = await withRecords(session, command.opts<RecordOptions>(), (records) =>
      rollback(object, revision, { ...records, ...session }),
    );
    await printResult(result, session, options);
  }).argument('[revision]', 'default: the previous successful one', wholeNumber(1, 2 ** 31));
}

export function suspendCommand(): Command {
  const description = 'Set spec.suspend, and wait until the reconciler has let go of the release.';
  return actionCommand(named('suspend'), description, async ({ suspend }, object, session, options) => {
    const { namespace, name } = (await suspend(object, session)).metadata;
    print({ namespace, name, suspended: true }, () => `HelmRelease ${namespace}/${name} is suspended.`, options);
  });
}

export function resumeCommand(): Command {
  const description = 'Lift spec.suspend and end a rollback, and exit with 0 if the release becomes Ready.';
  return actionCommand(named('resume'), description, async ({ resume }, object, session, options) =>
    printResult(await resume(object, session), session, options),
  );
}
