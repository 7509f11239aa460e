/** Moves opsynth.lock: a bundle along its upgrade graph, a chart within its range, and a URL to its present content. */
import { OpsynthError } from '../../base/errors';
import { statIfThere } from '../../base/files';
import { unique } from '../../base/json';
import { parseRange } from '../../base/semver/range';
import { listed, nearest } from '../../base/words';
import { Loader } from '../../build/load';
import { CONFIG_FILE } from '../../config/file';
import { operatorsIn, type OperatorConfig } from '../../config/project';
import { chooseEnvironments, readProject } from '../../config/read';
import type { Report } from '../../diagnostics/report';
import { APP_FILE } from '../../lock/app';
import type { LockedSource } from '../../lock/locked-sources';
import { isOfKind, kindOfPin, kindsOfSource, nameOfPin, resolvePin } from '../../sources/kinds';
import { updateApp } from './app';
import { moveLock, type LockMove, type MoveOptions, type PlannedMoves } from './lock-move';

export interface UpdateOptions extends MoveOptions {
  readonly configFile: string;
  /** The operators, or the packages, charts or URLs, to move. Empty for all. */
  readonly names: readonly string[];
  /** @default - all */
  readonly environment?: string;
  /** Take every hop, and not just the next. */
  readonly latest?: boolean;
  /** A version or range to move to, within the project's own. */
  readonly to?: string;
  /** Ignore the upgrade graph, and allow a move to an older version. */
  readonly force?: boolean;
}

/** Those that are enabled in the environment, or else in any. A file with `source` has none. */
export function listOperators(configFile: string, environment?: string): string[] {
  const configs = operatorsIn(chooseEnvironments(readProject(configFile), environment));
  return unique(configs.flatMap(({ operator }) => operator ?? []));
}

export async function update(options: UpdateOptions, report: Report): Promise<LockMove> {
  const { names, latest, to, force } = options;
  if (options.configFile === CONFIG_FILE && !statIfThere(CONFIG_FILE) && statIfThere(APP_FILE)) {
    return updateApp(options, report);
  }
  const loader = new Loader(readProject(options.configFile));
  const { operatorNames } = loader.project;
  const all = operatorsIn(chooseEnvironments(loader.project, options.environment));
  const sourcesOf = (config: OperatorConfig): readonly LockedSource[] => loader.pins.of(config).sources;
  const isWhole = ({ operator }: OperatorConfig): boolean => names.length === 0 || names.includes(operator ?? '');
  const isNamed = (config: OperatorConfig, locked: LockedSource): boolean =>
    isWhole(config) || (names.includes(nameOfSource(locked)) && !operatorNames.includes(nameOfSource(locked)));
  const isChosen = (config: OperatorConfig, locked: LockedSource): boolean =>
    isNamed(config, locked) && (to === undefined || hasVersions(locked));
  const chosen = all.filter(
    (config) =>
      sourcesOf(config).some((locked) => isChosen(config, locked)) || (isWhole(config) && config.settings.images?.pin),
  );
  checkNames(
    options,
    unique([...operatorNames, ...all.flatMap(sourcesOf).map(nameOfSource)]),
    operatorNames.length > 0,
  );
  if (to !== undefined) {
    checkTo(
      options,
      to,
      all.flatMap((config) => sourcesOf(config).filter((locked) => isNamed(config, locked))),
    );
  }
  if (chosen.length === 0) {
    const cause = 'no source is a catalog, an image, a chart or a URL, so there is nothing to update';
    if (operatorNames.length === 0) throw new OpsynthError(options.configFile, cause, "run 'opsynth build'");
    const nothing = { lines: ['Nothing that was chosen has a version in the lock.'], moved: [], images: [] };
    options.show?.(nothing);
    return nothing;
  }
  const moves: PlannedMoves = {
    changeOf: (config, locked) => (isChosen(config, locked) ? { latest, to, force, from: locked.pin } : undefined),
    source: (config, locked, context) =>
      isChosen(config, locked) ? resolvePin(locked.spec, context, moves.changeOf(config, locked)) : undefined,
    images: (config) => (isWhole(config) ? [] : undefined),
  };
  return moveLock(loader, chosen, moves, options, report);
}

function nameOfSource({ spec, pin }: LockedSource): string {
  if (typeof spec === 'string') return pin ? nameOfPin(pin) : spec;
  return kindsOfSource(spec)[0]!.nameOfSpec(spec);
}

function hasVersions({ spec, pin }: LockedSource): boolean {
  const kind = pin && isOfKind(spec, pin) ? kindOfPin(pin) : kindsOfSource(spec)[0];
  return kind?.hasVersions(spec) ?? false;
}

function checkNames({ configFile, names }: UpdateOptions, known: readonly string[], hasOperators: boolean): void {
  const name = names.find((one) => !known.includes(one));
  if (name === undefined || known.length === 0) return;
  const near = hasOperators && nearest(name, known);
  const cause = hasOperators ? `no operator and no source is called '${name}'` : `no source is package '${name}'`;
  throw new OpsynthError(configFile, cause, near ? `did you mean '${near}'?` : `name one of ${listed(known)}`);
}

function checkTo({ configFile }: UpdateOptions, to: string, sources: readonly LockedSource[]): void {
  parseRange(to, '--to');
  const [first, second] = unique(sources.filter(hasVersions).map(nameOfSource));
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
