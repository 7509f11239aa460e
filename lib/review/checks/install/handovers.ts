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
    const isKept = upgrade.keeps(before.find(object)!);
    // A build moves these by itself, when a second operator comes to hold one.
    if (isKept && (isCrd(object) || isKind(object, 'Namespace'))) return [];
    // Without the environment's name, a move that several environments share is one finding.
    const name = from![0]!.split('/').at(-1);
    const move = { rule: 'object-moved', facts: name } as const;
    if (isKept) {
      return findingOf(object, { ...move, message: `moves here from ${name}, and is not deleted on the way` });
    }
    if (!holdsData(object)) {
      const message = `moves here from ${name}, and may be deleted and created again on the way, which loses no data`;
      const remedy = 'If it must not be gone for a moment, first sync a commit that keeps it from being pruned.';
      return findingOf(object, { ...move, message, remedy });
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
