/** Moves opsynth.lock: a bundle along its upgrade graph, a chart within its range, and a URL to its present content. */
import { OpsynthError } from '../base/errors';
import { unique } from '../base/json';
import { listed, nearest } from '../base/words';
import type { Reporter } from '../diagnostics/report';
import { parseRange } from '../sources/catalog/range';
import type { PinChange } from '../sources/driver';
import { resolvePin } from '../sources/drivers';
import { nameOfPin } from '../sources/pin';
import { Loader, type Moves } from './load';
import { isOnServer, type Slot } from './lock';
import { moveLock, type LockMove } from './lock-move';
import { membersOf, type Member } from './project-file';
import { clustersOf, readProject } from './read-project';

export interface UpdateOptions {
  readonly configFile: string;
  /** The operators, or the packages, charts or URLs, to move. Empty for all. */
  readonly names: readonly string[];
  /** @default - all */
  readonly environment?: string;
  /** Take every hop, and not just the next. */
  readonly latest?: boolean;
  /** A version or range to move to, within the project's own. */
  readonly to?: string;
  /** Ignore the upgrade graph. */
  readonly force?: boolean;
  /** @default true */
  readonly review?: boolean;
}

/** Those that are enabled in the environment, or else in any. A file with `source` has none. */
export function operatorsIn(configFile: string, environment?: string): string[] {
  const members = membersOf({ clusters: clustersOf(readProject(configFile), environment) });
  return unique(members.flatMap(({ operator }) => operator ?? []));
}

export function update(options: UpdateOptions, reporter: Reporter): LockMove {
  const { names, latest, to, force } = options;
  const loader = new Loader(readProject(options.configFile));
  const { operators = [] } = loader.project;
  const all = membersOf({ clusters: clustersOf(loader.project, options.environment) });
  const slots = new Map(all.map((member) => [member, loader.lockOf(member)?.slots ?? []]));
  const isWhole = ({ operator }: Member): boolean => names.length === 0 || names.includes(operator ?? '');
  const isNamed = (member: Member, slot: Slot): boolean =>
    isWhole(member) || (names.includes(nameOfSlot(slot)) && !operators.includes(nameOfSlot(slot)));
  const isChosen = (member: Member, slot: Slot): boolean =>
    isNamed(member, slot) && (to === undefined || hasVersions(slot));
  const named = all.flatMap((member) => slots.get(member)!.filter((slot) => isNamed(member, slot)));
  const members = all.filter(
    (member) =>
      slots.get(member)!.some((slot) => isChosen(member, slot)) || (isWhole(member) && member.config.images?.pin),
  );
  checkNames(options, unique([...operators, ...[...slots.values()].flat().map(nameOfSlot)]), operators.length > 0);
  if (to !== undefined) checkTo(options, to, named);
  if (members.length === 0) {
    const cause = 'no source is a catalog, an image, a chart or a URL, so there is nothing to update';
    if (operators.length === 0) throw new OpsynthError(options.configFile, cause, "run 'opsynth build'");
    return { lines: ['Nothing that was chosen has a version in the lock.'], moved: [], images: [] };
  }
  const changeOf = (member: Member, slot: Slot): PinChange | undefined =>
    isChosen(member, slot) ? { latest, to, force, from: slot.pin } : undefined;
  const moves: Moves = {
    source: (member, slot, context) =>
      isChosen(member, slot) ? resolvePin(slot.spec, context, changeOf(member, slot)) : undefined,
    images: (member) => (isWhole(member) ? [] : undefined),
  };
  return moveLock(loader, members, moves, changeOf, reporter, options.review);
}

function nameOfSlot({ spec, pin }: Slot): string {
  if (typeof spec === 'string') return pin ? nameOfPin(pin) : spec;
  if ('chart' in spec) return nameOfPin({ kind: 'chart', chart: spec.chart });
  return 'url' in spec ? spec.url : spec.package;
}

function hasVersions({ spec, pin }: Slot): boolean {
  return isOnServer(spec) && (typeof spec === 'string' ? pin?.kind === 'chart' : !('url' in spec));
}

function checkNames({ configFile, names }: UpdateOptions, known: readonly string[], hasOperators: boolean): void {
  const name = names.find((one) => !known.includes(one));
  if (name === undefined || known.length === 0) return;
  const near = hasOperators && nearest(name, known);
  const cause = hasOperators ? `no operator and no source is called '${name}'` : `no source is package '${name}'`;
  throw new OpsynthError(configFile, cause, near ? `did you mean '${near}'?` : `name one of ${listed(known)}`);
}

function checkTo({ configFile }: UpdateOptions, to: string, slots: readonly Slot[]): void {
  parseRange(to, '--to');
  const [first, second] = unique(slots.filter(hasVersions).map(nameOfSlot));
  if (!first) {
    throw new OpsynthError(
      '--to',
      'an image has no versions to choose from, and nor has a URL or a path',
      `change the source in ${configFile}, and run 'opsynth update'`,
    );
  }
  if (second) {
    throw new OpsynthError('--to', 'there are several packages', `name one: 'opsynth update ${first} --to ...'`);
  }
}
