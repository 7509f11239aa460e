/** Finds objects that go from one part to another, and changes that their controller does not apply. */
import { groupOf, isCrd, isKind } from '../../../kube/object/manifest';
import { holdsData } from '../../../kube/ordering/pruning';
import { findingOf, type Draft } from '../../finding';
import type { Upgrade } from './upgrade';

export function handoverFindings(upgrade: Upgrade): Draft[] {
  const { before, after, unapplied } = upgrade;
  const moved = after.objects.flatMap((object) => {
    const [from, to] = [before, after].map((side) => side.partsOf(object).map(({ folder }) => folder));
    if (from!.length === 0 || from!.some((folder) => to!.includes(folder))) return [];
    const isSafe = !holdsData(object) || upgrade.keeps(before.find(object)!);
    // A build moves these by itself, when a second operator comes to hold one.
    if (isSafe && (isCrd(object) || isKind(object, 'Namespace'))) return [];
    // Without the environment's name, a move that several environments share is one finding.
    const name = from![0]!.split('/').at(-1);
    if (isSafe) {
      return findingOf(object, { rule: 'object-moved', message: `moves here from ${name}`, facts: name });
    }
    const message = `moves here from ${name}, whose controller may delete it, and what it holds, before it is taken over`;
    return findingOf(object, { rule: 'data-moved', message, facts: name });
  });
  const skipped = unapplied.map((object) => {
    const message = `changes, but ${after.partsOf(object)[0]!.applier!.controller} leaves it as it is`;
    const fold = { key: message, text: message };
    return findingOf(object, { rule: 'change-not-applied', message, facts: groupOf(object), fold });
  });
  return [...moved, ...skipped];
}
