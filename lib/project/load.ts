/** Loads operators at what opsynth.lock holds. Each source is read once, and the runs of Helm go side by side. */
import { existsSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import type { Renderable } from '../operator/rendering';
import type { OperatorOptions } from '../operator/options';
import type { PinnedSource, Resolved, SourceContext } from '../sources/driver';
import { loadPin } from '../sources/drivers';
import { loadWith, pinnedOf } from '../sources/load';
import type { LoadedSource } from '../sources/source';
import { finish, Memo, together, type Task } from '../sources/task';
import { LOCK_FILE } from './config';
import { Failures } from './failures';
import type * as Digests from './image-pins';
import type * as Locking from './lock';
import type { ImagePin } from './lock-file';
import { operatorOf } from './operator';
import type * as Sharing from './pins';
import { membersOf, type Member, type ProjectFile } from './project-file';

export interface Loaded {
  readonly member: Member;
  readonly operator: Renderable;
  /** The sources that have an entry in the lock, each with that entry. */
  readonly slots: readonly Locking.Slot[];
  /** The same sources as they were loaded. */
  readonly pinned: readonly PinnedSource[];
  readonly images: readonly ImagePin[];
  /** The operator with some options changed. */
  with(options: OperatorOptions): Renderable;
}

/** What to load in place of what the lock holds. */
export interface Moves {
  source?(member: Member, slot: Locking.Slot, context: SourceContext): Resolved | undefined;
  /** The digests to keep. Any other image is looked up. */
  images?(member: Member): readonly ImagePin[] | undefined;
}

/* eslint-disable @typescript-eslint/no-require-imports -- Most projects have no lock, and start faster without its code. */
const lazily = {
  pins: () => require('./pins') as typeof Sharing,
  lock: () => require('./lock') as typeof Locking,
  digests: () => require('./image-pins') as typeof Digests,
};
/* eslint-enable @typescript-eslint/no-require-imports */

export class Loader {
  /** Undefined where there is no lock, and none is needed. */
  public readonly pins?: Sharing.Pins;
  private readonly memo = new Memo();

  constructor(public readonly project: ProjectFile) {
    const { baseDir } = project;
    const isPinned = ({ config }: Member): boolean =>
      Boolean(config.images?.pin) || pinnedOf(config.source, baseDir).length > 0;
    if (existsSync(join(baseDir, LOCK_FILE)) || membersOf(project).some(isPinned)) {
      this.pins = new (lazily.pins().Pins)(project);
    }
  }

  public contextOf({ config: { pull, namespace } }: Member): SourceContext {
    return { baseDir: this.project.baseDir, pull, namespace, memo: this.memo };
  }

  public lockOf(member: Member): Locking.Lock | undefined {
    const { pins } = this;
    return (
      pins && new (lazily.lock().Lock)(pins.file, member.config.source, pins.of(member).sources, this.contextOf(member))
    );
  }

  /** Writes nothing. If any member fails, the error holds the faults of all. */
  public load(members: readonly Member[], moves: Moves = {}): Loaded[] {
    const failures = new Failures();
    const all = finish(together(members.map((member) => this.sourcesOf(member, moves, failures))));
    const loaded = members.flatMap((member, index) => {
      const sources = all[index];
      const checked = (read: NonNullable<typeof sources>): Loaded => {
        const one = this.operatorOf(member, read, moves);
        // The checks run at the first render, and their errors too must name the member.
        one.operator.render();
        return one;
      };
      return (sources && failures.attempt(member, () => checked(sources))) ?? [];
    });
    failures.throwAny();
    return loaded;
  }

  private *sourcesOf(
    member: Member,
    moves: Moves,
    failures: Failures,
  ): Task<Pick<Loaded, 'slots' | 'pinned'> | undefined> {
    try {
      const lock = this.lockOf(member);
      if (!lock) return { slots: [], pinned: [] };
      const tasks = lock.slots.map((slot) => {
        const moved = moves.source?.(member, slot, lock.context);
        return moved ? loadPin(slot.spec, moved, lock.context) : lock.load(slot);
      });
      return { slots: lock.slots, pinned: yield* together(tasks) };
    } catch (error) {
      return void failures.add(member, error);
    }
  }

  private operatorOf(member: Member, sources: Pick<Loaded, 'slots' | 'pinned'>, moves: Moves): Loaded {
    const context = this.contextOf(member);
    const { apiVersion: _format, source: spec, pull: _pull, outputs: _outputs, ...given } = member.config;
    const source: LoadedSource = loadWith(
      spec,
      context,
      sources.pinned.map((one) => one.source),
    );
    const patches = given.patches?.map(({ path, ...patch }) => ({
      ...patch,
      path: path === undefined || isAbsolute(path) ? path : join(this.project.baseDir, path),
    }));
    const make = (options: OperatorOptions): Renderable => operatorOf(source, { ...given, patches, ...options });
    if (!given.images?.pin) return { member, ...sources, images: [], operator: make({}), with: make };
    const known = moves.images?.(member) ?? this.pins!.of(member).images;
    const images = lazily
      .digests()
      .imagePinsOf(make({ images: { ...given.images, pin: false, registry: undefined } }), known, context);
    const digests = {
      ...Object.fromEntries(images.map(({ image, digest }) => [image, digest])),
      ...given.images.digests,
    };
    const pinnedMake = (options: OperatorOptions): Renderable =>
      make({ ...options, images: { ...given.images, ...options.images, digests } });
    return { member, ...sources, images, operator: pinnedMake({}), with: pinnedMake };
  }
}
