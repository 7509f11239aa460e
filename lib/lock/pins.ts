/** Shares the entries of opsynth.lock out among a project's operators and environments. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { OpsynthError } from '../base/errors';
import { groupBy, unique } from '../base/json';
import { remembered } from '../base/remember';
import { listed } from '../base/words';
import { folderOf } from '../config/failures';
import { CONFIG_FILE, LOCK_FILE, projectNameOf } from '../config/file';
import type { OperatorConfig, ProjectFile } from '../config/project';
import {
  comparePins,
  isSamePin,
  kindOfPin,
  nameOfPin,
  standsFor,
  versionOfPin,
  type OneSource,
} from '../sources/kinds';
import type { Pin } from '../sources/source-kind';
import { LockFile } from './file';
import { isImagePin, ownerKey, withoutOwner, type ImagePin, type LockEntry } from './format';
import { matchPins, type LockedSource } from './locked-sources';
import { formerEntries, isPinOf, type AnyOperator, type Names } from './orphans';

/** What one operator is held at in one environment. */
export interface OperatorPins {
  readonly sources: readonly LockedSource[];
  readonly images: readonly ImagePin[];
  /** Present where it has no pins yet, and several could be meant. */
  readonly ambiguity?: OpsynthError;
}

/** No name, no new environment and no `enabled: false` may move a version, so an operator takes the pins that it has had. */
export class Pins {
  public readonly file: LockFile;
  /** The project file, as entries name it. */
  public readonly config?: string;
  private readonly names: Names;
  private readonly byOwner: ReadonlyMap<string, readonly LockEntry[]>;

  constructor(private readonly project: ProjectFile) {
    const { baseDir, environments } = project;
    this.file = new LockFile(join(baseDir, LOCK_FILE));
    const config = (this.config = projectNameOf(project.file));
    const operators = environments.flatMap((one) => [...one.operators, ...one.disabled]);
    const folders = new Set(operators.map(folderOf));
    const ours = this.file.entries.filter((entry) => entry.config === config);
    const owned = ours.filter((entry) => folders.has(folderOf(entry)));
    const orphans =
      ours.length > 0
        ? ours.filter((entry) => !folders.has(folderOf(entry)))
        : this.file.entries.filter((entry) => !existsSync(join(baseDir, entry.config ?? CONFIG_FILE)));
    this.names = { operators, owned, orphans, baseDir, config };
    this.byOwner = groupBy(owned, folderOf);
  }

  /** An operator's own entries, or else those that it had under another name. */
  private readonly entriesOf = remembered(
    (operator: AnyOperator) => this.byOwner.get(folderOf(operator)) ?? formerEntries(operator, this.names),
  );

  public readonly of = remembered((operator: OperatorConfig): OperatorPins => {
    const entries = this.entriesOf(operator);
    const others = this.names.operators
      .filter((other) => other !== operator && other.operator === operator.operator)
      .flatMap(this.entriesOf);
    const starts: LockEntry[] = [];
    const pins = distinct(entries).map(withoutOwner);
    const sources = matchPins(
      operator.settings.source,
      pins.filter((pin) => !isImagePin(pin)),
      this.project.baseDir,
    ).map((source) => {
      const oldest = source.pin ? [] : this.oldestAmong(others, source.spec);
      starts.push(...oldest);
      const fitting = oldest.find((pin) => this.satisfies(pin, source.spec));
      return { ...source, ...(fitting ? { pin: withoutOwner(fitting) } : { startAt: oldest[0] }) };
    });
    const isModel = (entry: LockEntry): boolean =>
      starts.length === 0 || starts.some((one) => ownerKey(one) === ownerKey(entry));
    const lent = entries.length === 0 && operator.settings.images?.pin ? others.filter(isImagePin).filter(isModel) : [];
    const images = [...pins, ...distinct(lent).map(withoutOwner)].filter(isImagePin);
    return { sources, images, ambiguity: this.ambiguityOf(operator, [entries, starts, lent]) };
  });

  /**
   * Every entry of the file, with those of some operators replaced.
   * @param settles gives an operator without entries those that it would start with, since they are about to move
   */
  public with(changed: ReadonlyMap<OperatorConfig, readonly Pin[]>, settles = false): LockEntry[] {
    const { operators, orphans, config } = this.names;
    const isOpen = (one: AnyOperator): boolean =>
      !changed.has(one as OperatorConfig) && rivalsIn(this.entriesOf(one)).length > 0;
    const own = operators.flatMap((one) => {
      const held = 'dependsOn' in one && settles && this.entriesOf(one).length === 0 ? this.of(one) : undefined;
      const start =
        held && !held.ambiguity ? [...held.sources.flatMap(({ pin }) => pin ?? []), ...held.images] : undefined;
      const kept = this.byOwner.get(folderOf(one)) ?? (isOpen(one) ? [] : distinct(this.entriesOf(one)));
      const pins = changed.get(one as OperatorConfig) ?? start ?? kept;
      return pins.map((pin) => ({ ...pin, config, environment: one.environment, operator: one.operator }));
    });
    const taken = new Set(operators.flatMap(this.entriesOf).map(ownerKey));
    const isNeeded = operators.some(isOpen);
    const others = this.file.entries.filter(
      (entry) => (isNeeded && orphans.includes(entry)) || (entry.config !== config && !taken.has(ownerKey(entry))),
    );
    return [...others, ...own];
  }

  /** The pins that other environments have of a source, at the oldest version that its range allows. */
  private oldestAmong(entries: readonly LockEntry[], spec: OneSource): LockEntry[] {
    const { file, baseDir } = this.project;
    const allowed = entries.filter(
      (pin) =>
        !isImagePin(pin) &&
        (this.satisfies(pin, spec) ||
          (isPinOf(pin, spec, baseDir) &&
            kindOfPin(pin).hasVersions(spec) &&
            comparePins(pin, pin) === 0 &&
            kindOfPin(pin).difference(spec, pin, file)?.kind !== 'version')),
    );
    const oldest = allowed.filter((pin) => !allowed.some((other) => (comparePins(other, pin) ?? 0) < 0));
    const fitting = oldest.filter((pin) => this.satisfies(pin, spec));
    return fitting.length > 0 ? fitting : oldest.slice(0, 1);
  }

  private satisfies(pin: Pin, spec: OneSource): boolean {
    return standsFor(pin, spec, this.project.baseDir) && !kindOfPin(pin).difference(spec, pin, this.project.file);
  }

  private ambiguityOf(
    { environment }: OperatorConfig,
    [former, ...lent]: readonly (readonly LockEntry[])[],
  ): OpsynthError | undefined {
    const renamed = rivalsIn(former!);
    const rivals = renamed.length > 0 ? renamed : lent.flatMap(rivalsIn);
    if (rivals.length === 0) return undefined;
    const inWords = (entry: LockEntry): string =>
      `${[entry.config, folderOf(entry)].filter(Boolean).join(': ') || CONFIG_FILE} (${subjectOf(entry)} ${isImagePin(entry) ? entry.digest.slice(0, 19) : versionOfPin(entry)})`;
    const cause = `it has no entry for this operator, which could be meant to run what any of these has: ${listed(unique(rivals.map(inWords)), 4)}`;
    const remedy =
      renamed.length > 0
        ? "rename one thing at a time and run 'opsynth build' after each, or write the new names into the entries of the lock"
        : `choose one with 'opsynth promote ENVIRONMENT ${environment}'`;
    return new OpsynthError(this.file.path, cause, remedy, 'lock-mismatch');
  }
}

function subjectOf(pin: Pin): string {
  return isImagePin(pin) ? pin.image : nameOfPin(pin);
}

/** For each source or image, the entries of the first owner that has it. */
function distinct(entries: readonly LockEntry[]): LockEntry[] {
  const bySubject = groupBy(entries, subjectOf);
  return entries.filter((entry) => ownerKey(bySubject.get(subjectOf(entry))![0]!) === ownerKey(entry));
}

/** The entries of different owners that hold one source or image at different content. */
function rivalsIn(entries: readonly LockEntry[]): LockEntry[] {
  const isSame = (a: Pin, b: Pin): boolean => (isImagePin(a) ? a.digest === b.digest : isSamePin(a, b));
  return [...groupBy(entries, subjectOf).values()]
    .filter((same) => same.some((one) => ownerKey(one) !== ownerKey(same[0]!) && !isSame(one, same[0]!)))
    .flat();
}
