/** Shares the entries of opsynth.lock out among a project's operators and environments. */
import { groupBy } from '../base/json';
import { standsFor } from '../sources/drivers';
import type { Pin } from '../sources/pin';
import { folderOf } from './failures';
import { LockFile, type ImagePin, type LockEntry } from './lock-file';
import { membersOf, type Member, type ProjectFile } from './project-file';

/** What one operator is held at in one environment. */
export interface Held {
  readonly sources: readonly Pin[];
  readonly images: readonly ImagePin[];
}

export class Pins {
  public readonly file: LockFile;
  private readonly byOwner: ReadonlyMap<string, readonly LockEntry[]>;
  private readonly folders: ReadonlySet<string>;

  constructor(private readonly project: ProjectFile) {
    const members = membersOf(project);
    this.file = new LockFile(project.file, (pin) =>
      members.some((member) => (pin.kind === 'image' ? member.config.images?.pin : this.fits(pin, member))),
    );
    this.byOwner = groupBy(this.file.read(), folderOf);
    this.folders = new Set(members.map(folderOf));
  }

  /** An operator with no entries takes those of one that is gone, so that a new name or a new layout moves no version. */
  public of(member: Member): Held {
    const left = [...this.byOwner].filter(([folder]) => !this.folders.has(folder)).map(([, entries]) => entries);
    const likeness = ([first]: readonly LockEntry[]): number =>
      2 * Number(first!.operator === member.operator) + Number(first!.environment === member.environment);
    const heirloom = left
      .filter((entries) => entries.some((pin) => this.fits(pin, member)) || entries[0]!.operator === member.operator)
      .sort((a, b) => likeness(b) - likeness(a))[0];
    const entries =
      this.byOwner.get(folderOf(member)) ??
      heirloom?.filter((pin) => pin.kind === 'image' || this.fits(pin, member)) ??
      [];
    const pins = entries.map(({ environment: _environment, operator: _operator, ...pin }) => pin);
    return { sources: pins.filter((pin) => pin.kind !== 'image'), images: pins.filter((pin) => pin.kind === 'image') };
  }

  /** Every entry of the project, with those of some members replaced. */
  public with(changed: ReadonlyMap<Member, Held>): LockEntry[] {
    return membersOf(this.project).flatMap((member) => {
      const { sources, images } = changed.get(member) ?? this.of(member);
      return [...sources, ...images].map((pin) => ({
        environment: member.environment,
        operator: member.operator,
        ...pin,
      }));
    });
  }

  private fits(pin: Pin | ImagePin, { config }: Member): boolean {
    return pin.kind !== 'image' && [config.source].flat().some((spec) => standsFor(pin, spec, this.project.baseDir));
  }
}
