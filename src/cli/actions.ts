import { Command } from 'commander';
import type { HelmRelease } from '../api/helm-release.ts';
import type { Following } from '../operate/follow.ts';
import { changeCluster, type KubectlOptions, withKubectlOptions } from './cluster.ts';
import { type FollowOptions, followingOf, printResult, withFollowOptions } from './following.ts';
import { print } from './output.ts';

// The commands that ask the reconciler to do something to one HelmRelease, and wait for the result.

type Action = (object: HelmRelease, session: Following, options: FollowOptions) => Promise<void>;

function actionCommand(name: string, description: string, act: Action): Command {
  const command = withFollowOptions(withKubectlOptions(new Command(name))).description(description);
  return command.argument('<name>', 'the HelmRelease').action(async (objectName: string) => {
    const options = command.opts<KubectlOptions & FollowOptions>();
    const { getHelmRelease } = await import('../operate/session.ts');
    await changeCluster(options, async (cluster) => {
      const session = followingOf(cluster, options);
      await act(await getHelmRelease(objectName, session), session, options);
    });
  });
}

export function retryCommand(): Command {
  const description = 'Try a HelmRelease again now, show its progress, and exit with 0 if it becomes Ready.';
  return actionCommand('retry', description, async (object, session, options) => {
    const { retry } = await import('../operate/retry.ts');
    await printResult(await retry(object, session), session, options);
  });
}

export function suspendCommand(): Command {
  const description = 'Set spec.suspend, and wait until the reconciler has let go of the release.';
  return actionCommand('suspend', description, async (object, session, options) => {
    const { suspend } = await import('../operate/suspend.ts');
    const { namespace, name } = (await suspend(object, session)).metadata;
    print({ namespace, name, suspended: true }, () => `HelmRelease ${namespace}/${name} is suspended.`, options);
  });
}

export function resumeCommand(): Command {
  const description = 'Lift spec.suspend and end a rollback, and exit with 0 if the release becomes Ready.';
  return actionCommand('resume', description, async (object, session, options) => {
    const { resume } = await import('../operate/suspend.ts');
    await printResult(await resume(object, session), session, options);
  });
}
