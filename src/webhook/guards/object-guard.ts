import { RESOURCE_POLICY } from '../../manifest/data.ts';
import { withoutTests } from '../../manifest/hooks.ts';
import { describeRef, distinctRefs } from '../../manifest/refs.ts';
import { annotateCommand } from '../../naming/commands.ts';
import { HAND_OVER_ANNOTATION } from '../../naming/hand-over.ts';
import { quote } from '../../naming/quote.ts';
import { storedReleaseId } from '../../naming/stored-release.ts';
import { allow, deny, type Verdict } from '../verdict.ts';
import { describeOwner, type Held, heldAmong, offerTo } from './held-objects.ts';
import { type Command, isVisible } from './review.ts';

const MOST_NAMED = 3;

/** Refuses a revision that would take another release's object, which the uninstall of either would then delete. */
export async function guardObjects(command: Command): Promise<Verdict | undefined> {
  const { action, listing, release } = command;
  if (listing === undefined || action === 'uninstall') return undefined;
  // Few people run a chart's tests, so a name in one is no reason to refuse the chart.
  const hooks = withoutTests(listing.hooks);
  const held: Held[] = [];
  for await (const found of heldAmong(command, distinctRefs([...hooks, ...listing.objects]))) {
    if ((await isVisible(command, found.object)) && held.push(found) === MOST_NAMED) break;
  }
  if (held[0] === undefined) {
    const unread = `helm-tenancy could not check ${listing.unread} of the objects, whose YAML it cannot parse.`;
    return allow('ObjectsFree', { warnings: listing.unread > 0 ? [unread] : undefined });
  }
  const describe = async (it: Held) => `${describeRef(it.object)} belongs to ${await describeOwner(command, it)}`;
  const objects = held.map(({ object }) => object);
  return deny(
    'ObjectHeld',
    `release ${quote(release.name)} would take over what is not its own: ` +
      `${(await Promise.all(held.map(describe))).join(', and ')}. Give the chart other names, or have the owner hand ` +
      'each over, and then drop it from its own chart: ' +
      annotateCommand(objects, `${HAND_OVER_ANNOTATION}=${offerTo(release)}`, `${RESOURCE_POLICY}=keep`),
    { holder: storedReleaseId(held[0].owner) },
  );
}
