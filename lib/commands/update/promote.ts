/** Gives one environment the pins of another. */
import { OpsynthError } from '../../base/errors';
import { Loader } from '../../build/load';
import { operatorsIn, type OperatorConfig } from '../../config/project';
import { chooseEnvironments, readProject, requireOperators } from '../../config/read';
import type { Report } from '../../diagnostics/report';
import type { ImagePin } from '../../lock/format';
import { isOnServer, type LockedSource } from '../../lock/locked-sources';
import { isSamePin, kindOfPin, nameOfPin, resolvePin, standsFor, versionOfPin } from '../../sources/kinds';
import { isRemotePin, type Pin, type Resolved, type SourceContext } from '../../sources/source-kind';
import { moveLock, type LockMove, type MoveOptions, type PlannedMoves } from './lock-move';

interface PromoteOptions extends MoveOptions {
  readonly configFile: string;
  readonly from: string;
  readonly to: string;
  /** Empty for all that both environments have. */
  readonly operators: readonly string[];
}

export async function promote(options: PromoteOptions, report: Report): Promise<LockMove> {
  const { configFile, from, to, operators } = options;
  const loader = new Loader(readProject(configFile));
  const { project, pins } = loader;
  const [givers, takers] = [
    operatorsIn(chooseEnvironments(project, from)),
    operatorsIn(chooseEnvironments(project, to)),
  ];
  requireOperators(project, operators);
  if (from === to) throw new OpsynthError(to, 'an environment cannot be promoted to itself', 'name two environments');
  const giverOf = ({ operator }: Pick<OperatorConfig, 'operator'>): OperatorConfig | undefined =>
    givers.find((one) => one.operator === operator);
  const chosen = takers.filter(
    (config) => giverOf(config) && (operators.length === 0 || operators.includes(config.operator!)),
  );
  const absent = operators.find((name) => !chosen.some(({ operator }) => operator === name));
  if (absent) {
    throw new OpsynthError(
      configFile,
      `'${absent}' is not enabled in '${giverOf({ operator: absent }) ? to : from}'`,
      'enable it there, or leave it out',
    );
  }
  if (!takers.some((config) => pins.of(config).sources.length > 0 || config.settings.images?.pin)) {
    throw new OpsynthError(
      configFile,
      'no operator has a version in opsynth.lock, so there is nothing to promote',
      "run 'opsynth build'",
    );
  }

  const ambiguity = chosen.map((config) => pins.of(giverOf(config)!).ambiguity).find(Boolean);
  if (ambiguity) throw ambiguity;

  const source = (
    config: OperatorConfig,
    locked: LockedSource,
    context: SourceContext,
  ): Promise<Resolved> | undefined => {
    const [given, own] = [pins.of(giverOf(config)!).sources, pins.of(config).sources];
    const same = given.find(({ pin }) => pin && standsFor(pin, locked.spec, project.baseDir));
    const { pin } = same ?? (given.length === own.length ? given[own.indexOf(locked)] : undefined) ?? {};
    if (!isOnServer(locked.spec, project.baseDir)) return same && pin ? Promise.resolve({ pin }) : undefined;
    if (!pin || !isRemotePin(pin)) {
      throw new OpsynthError(
        pins.file.path,
        `'${from}' has no version of this source to give`,
        `run 'opsynth build --env ${from}' first`,
      );
    }
    return promoted(pin, locked, context, { ...options, operators: [config.operator!] });
  };
  // An image that the other environment does not pin keeps the digest that it has.
  const images = (config: OperatorConfig): ImagePin[] => [
    ...pins.of(config).images,
    ...pins.of(giverOf(config)!).images,
  ];
  const moves: PlannedMoves = { source, images, changeOf: (_config, { pin }) => ({ from: pin }), areDecisive: true };
  return moveLock(loader, chosen, moves, options, report);
}

/** The pin itself where the target's source allows it. A bundle is looked up again, since its upgrade graph must allow the step. */
async function promoted(
  pin: Pin,
  { spec, pin: old }: LockedSource,
  context: SourceContext,
  options: PromoteOptions,
): Promise<Resolved> {
  const { configFile, from, to, operators } = options;
  const wanted = `${nameOfPin(pin)} ${versionOfPin(pin)}`;
  const refuse = (cause: string, remedy: string): OpsynthError =>
    new OpsynthError('source', `'${from}' has ${wanted}, ${cause}`, remedy);
  const isSameSource = standsFor(pin, spec, context.baseDir);
  const difference = isSameSource ? kindOfPin(pin).difference(spec, pin, configFile) : undefined;
  const isPackage = kindOfPin(pin).followsGraph?.(pin);
  if (old && isSamePin(old, pin) && !(isSameSource && kindOfPin(old).difference(spec, old, configFile))) {
    return { pin: old };
  }
  if (isSameSource && !difference && !(isPackage && old)) return { pin };
  if (difference?.kind === 'version') {
    throw refuse(`but '${to}' asks for ${difference.asked}`, `change the source of '${to}' first`);
  }
  const step = `move '${to}' one step at a time, with 'opsynth update ${operators[0]} --env ${to}'`;
  let resolved: Resolved;
  try {
    resolved = await resolvePin(spec, context, { from: old, to: kindOfPin(pin).compare && `=${versionOfPin(pin)}` });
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
  const digestsOf = (one: Pin): string[] => [one.digest ?? [], one.contentDigest ?? []].flat();
  if (digestsOf(resolved.pin).some((digest) => digestsOf(pin).includes(digest))) return resolved;
  throw refuse(
    `but the source of '${to}' has other content for that version`,
    'check that both sources hold the same release',
  );
}
