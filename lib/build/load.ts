/** Loads a project's operators at what opsynth.lock holds. Each source is read once, and downloads and Helm runs go side by side. */
import { OpsynthError } from '../base/errors';
import { groupBy } from '../base/json';
import { Memo } from '../base/remember';
import { together } from '../base/run';
import { Failures } from '../config/failures';
import type { OperatorConfig, ProjectFile } from '../config/project';
import type { Manifest } from '../kube/object/manifest';
import type { UsedPins } from '../lock/changes';
import type { ImagePin } from '../lock/format';
import { pinImages } from '../lock/image-pins';
import { resolveLocked, type LockedSource } from '../lock/locked-sources';
import { Pins } from '../lock/pins';
import type { OperatorOptions } from '../operator/options/options';
import type { Renderable } from '../operator/pipeline/rendering';
import { loadPin } from '../sources/kinds';
import { loadWith, readPlainObjects } from '../sources/load';
import { pathFrom } from '../sources/local/files';
import { loadAmong, type Load } from '../sources/neighbours';
import type { PinnedSource, Resolved, SourceContext } from '../sources/source-kind';
import { makeOperator } from './operator';

export interface LoadedOperator extends UsedPins {
  readonly pinned: readonly PinnedSource[];
  readonly operator: Renderable;
  /** The operator with some options changed. */
  with(options: OperatorOptions): Renderable;
}

/** What to load in place of what the lock holds. */
export interface Moves {
  source?(config: OperatorConfig, locked: LockedSource, context: SourceContext): Promise<Resolved> | undefined;
  /** The digests to keep. Any other image is looked up. */
  images?(config: OperatorConfig): readonly ImagePin[] | undefined;
  /** Whether these moves say which pins an operator gets, so that it does not matter if the lock is ambiguous. */
  readonly areDecisive?: boolean;
}

/** Writes nothing. */
export class Loader {
  public readonly pins: Pins;

  constructor(
    public readonly project: ProjectFile,
    private readonly memo = new Memo(),
  ) {
    this.pins = new Pins(project);
  }

  /** If any operator fails, the error holds the faults of all. */
  public async load(configs: readonly OperatorConfig[], moves: Moves = {}): Promise<LoadedOperator[]> {
    const failures = new Failures();
    const loaded = await this.start(configs, moves)(failures);
    failures.throwAny();
    return loaded;
  }

  /** Starts the downloads and the runs of Helm. The result waits for them, and gives the operators that did not fail. */
  public start(
    configs: readonly OperatorConfig[],
    moves: Moves = {},
  ): (failures: Failures) => Promise<LoadedOperator[]> {
    const byEnvironment = [...groupBy(configs, ({ environment }) => environment ?? '').values()];
    const sources = new Map(byEnvironment.flatMap((same) => this.loadSources(same, moves)));
    const started = configs.map((config) => sources.get(config)!);
    const ended = Promise.allSettled(started);
    return async (failures) => {
      await ended;
      const loaded: LoadedOperator[] = [];
      for (const [index, config] of configs.entries()) {
        const one = await failures.settle(
          config,
          started[index]!.then((pinned) => this.make(config, pinned, moves)),
        );
        if (one) loaded.push(one);
      }
      return loaded;
    };
  }

  public contextOf(config: OperatorConfig): SourceContext {
    const { pull, namespace } = config.settings;
    const [alongside, lockFile] = [this.pins.of(config).sources, this.pins.file.path];
    return { baseDir: this.project.baseDir, pull, namespace, memo: this.memo, alongside, lockFile };
  }

  /** @param configs of one environment, whose charts see the APIs of all its operators */
  private loadSources(configs: readonly OperatorConfig[], moves: Moves): [OperatorConfig, Promise<PinnedSource[]>][] {
    const loads = configs.map((config) => this.loadsOf(config, moves));
    const loading = loadAmong(loads.flat(), () => this.readRest(configs));
    return configs.map((config, index) => [config, together(loading.splice(0, loads[index]!.length))]);
  }

  private loadsOf(config: OperatorConfig, moves: Moves): Load[] {
    const { sources, ambiguity } = this.pins.of(config);
    if (ambiguity && !moves.areDecisive) return [(): Promise<never> => Promise.reject(ambiguity)];
    return sources.map((locked) => async (served) => {
      const context = { ...this.contextOf(config), served };
      const resolved = moves.source?.(config, locked, context) ?? resolveLocked(locked, context, this.project.file);
      return loadPin(locked.spec, await resolved, context);
    });
  }

  /** The environment's plain files, and the sources of its other operators. One that fails is reported where it is built. */
  private async readRest(configs: readonly OperatorConfig[]): Promise<Manifest[]> {
    const all = this.project.environments.find(({ name }) => name === configs[0]!.environment)?.operators ?? configs;
    const others = all.filter(({ operator }) => !configs.some((config) => config.operator === operator));
    const reads = [
      ...all.map(async (config) => readPlainObjects(config.settings.source, this.contextOf(config))),
      ...others.flatMap((config) => this.loadsOf(config, {})).map(async (load) => (await load()).source.objects),
    ];
    const orNone = (error: unknown): [] | Promise<never> =>
      error instanceof OpsynthError ? [] : Promise.reject(error);
    return (await together(reads.map((read) => read.catch(orNone)))).flat();
  }

  private async make(config: OperatorConfig, pinned: readonly PinnedSource[], moves: Moves): Promise<LoadedOperator> {
    const context = this.contextOf(config);
    const { apiVersion: _format, source: spec, pull: _pull, outputs: _outputs, ...given } = config.settings;
    const source = loadWith(
      spec,
      context,
      pinned.map((one) => one.source),
    );
    const patches = given.patches?.map((patch) => ({
      ...patch,
      path: patch.path && pathFrom(context.baseDir, patch.path),
    }));
    const make = (options: OperatorOptions): Renderable => makeOperator(source, { ...given, patches, ...options });
    const known = moves.images?.(config) ?? this.pins.of(config).images;
    const images = given.images?.pin
      ? await pinImages(make({ images: { ...given.images, pin: false, registry: undefined } }), known, context)
      : [];
    const digests = {
      ...Object.fromEntries(images.map(({ image, digest }) => [image, digest])),
      ...given.images?.digests,
    };
    const makePinned = (options: OperatorOptions): Renderable =>
      make(given.images?.pin ? { ...options, images: { ...given.images, ...options.images, digests } } : options);
    const operator = makePinned({});
    // The checks run at the first render, and their errors too must name the operator.
    operator.render();
    return { config, pinned, images, operator, with: makePinned };
  }
}
