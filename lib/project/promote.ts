/** Gives one environment the pins of another. */
import { OpsynthError } from '../base/errors';
import type { Reporter } from '../diagnostics/report';
import type { Resolved, SourceContext } from '../sources/driver';
import { driverOf, resolvePin, standsFor } from '../sources/drivers';
import { isRemotePin, nameOfPin, versionOfPin, type Pin } from '../sources/pin';
import { Loader } from './load';
import { isOnServer, type Slot } from './lock';
import type { ImagePin } from './lock-file';
import { moveLock, type LockMove } from './lock-move';
import { isSamePin } from './moves';
import { membersOf, type Member } from './project-file';
import { clustersOf, readProject, requireOperators } from './read-project';

export interface PromoteOptions {
  readonly configFile: string;
  readonly from: string;
  readonly to: string;
  /** Empty for all that both environments have. */
  readonly operators: readonly string[];
}

export function promote({ configFile, from, to, operators }: PromoteOptions, reporter: Reporter): LockMove {
  const loader = new Loader(readProject(configFile));
  const { project, pins } = loader;
  const [givers, takers] = [from, to].map((name) => membersOf({ clusters: clustersOf(project, name) })) as [
    Member[],
    Member[],
  ];
  requireOperators(project, operators);
  if (from === to) throw new OpsynthError(to, 'an environment cannot be promoted to itself', 'name two environments');
  const giverOf = ({ operator }: Pick<Member, 'operator'>): Member | undefined =>
    givers.find((one) => one.operator === operator);
  const members = takers.filter(
    (member) => giverOf(member) && (operators.length === 0 || operators.includes(member.operator!)),
  );
  const absent = operators.find((name) => !members.some(({ operator }) => operator === name));
  if (absent) {
    throw new OpsynthError(
      configFile,
      `'${absent}' is not enabled in '${giverOf({ operator: absent }) ? to : from}'`,
      'enable it there, or leave it out',
    );
  }
  if (!pins) {
    throw new OpsynthError(
      configFile,
      'no operator has a version in opsynth.lock, so there is nothing to promote',
      "run 'opsynth build'",
    );
  }

  const source = (member: Member, slot: Slot, context: SourceContext): Resolved | undefined => {
    const given = loader.lockOf(giverOf(member)!)!.slots;
    const own = loader.lockOf(member)!.slots;
    const same = given.find(({ pin }) => pin && standsFor(pin, slot.spec, project.baseDir));
    const { pin } =
      same ?? (given.length === own.length ? given[own.findIndex(({ spec }) => spec === slot.spec)] : undefined) ?? {};
    if (!isOnServer(slot.spec)) return same && pin ? { pin } : undefined;
    if (!pin || !isRemotePin(pin)) {
      throw new OpsynthError(
        pins.file.path,
        `'${from}' has no version of this source to give`,
        `run 'opsynth build --env ${from}' first`,
      );
    }
    return promoted(pin, slot, context, { configFile, from, to, operators: [member.operator!] });
  };
  // An image that the other environment does not pin keeps the digest that it has.
  const images = (member: Member): ImagePin[] => [...pins.of(member).images, ...pins.of(giverOf(member)!).images];
  return moveLock(loader, members, { source, images }, (_member, { pin }) => ({ from: pin }), reporter);
}

/** The pin itself where the target's source allows it. A bundle is looked up again, since its upgrade graph must allow the step. */
function promoted(pin: Pin, { spec, pin: old }: Slot, context: SourceContext, options: PromoteOptions): Resolved {
  const { configFile, from, to, operators } = options;
  const wanted = `${nameOfPin(pin)} ${versionOfPin(pin)}`;
  const refuse = (cause: string, remedy: string): OpsynthError =>
    new OpsynthError('source', `'${from}' has ${wanted}, ${cause}`, remedy);
  const isSameSource = standsFor(pin, spec, context.baseDir);
  const difference = isSameSource ? driverOf(pin.kind).difference(spec, pin, configFile) : undefined;
  const isPackage = pin.kind === undefined && pin.catalog !== undefined;
  if (old && isSamePin(old, pin) && !(isSameSource && driverOf(old.kind).difference(spec, old, configFile))) {
    return { pin: old };
  }
  if (isSameSource && !difference && !(isPackage && old)) return { pin };
  if (difference?.asked.startsWith('version ')) {
    throw refuse(`but '${to}' asks for ${difference.asked}`, `change the source of '${to}' first`);
  }
  const step = `move '${to}' one step at a time, with 'opsynth update ${operators[0]} --env ${to}'`;
  let resolved: Resolved;
  try {
    resolved = resolvePin(spec, context, { from: old, to: pin.kind === 'url' ? undefined : `=${pin.version}` });
  } catch (error) {
    if (!(error instanceof OpsynthError)) throw error;
    throw refuse(`which '${to}' cannot move to: ${error.problem.cause}`, isPackage ? step : error.problem.remedy);
  }
  if (versionOfPin(resolved.pin) !== versionOfPin(pin)) {
    throw refuse(
      `but the source of '${to}' leads to ${versionOfPin(resolved.pin)}`,
      isPackage ? step : `change the source of '${to}' first`,
    );
  }
  if (isSameSource && !difference) return { pin };
  const digestsOf = (one: Pin): string[] =>
    [one.digest ?? [], ('contentDigest' in one && one.contentDigest) || []].flat();
  if (digestsOf(resolved.pin).some((digest) => digestsOf(pin).includes(digest))) return resolved;
  throw refuse(
    `but the source of '${to}' has other content for that version`,
    'check that both sources hold the same release',
  );
}
