/** The one shape of every source that the lock pins: it is matched, resolved to a pin, and loaded from the pin. */
import type { PullContext } from '../registry/options';
import type { Resolution } from './catalog/resolve';
import type { Pin } from './pin';
import type { LoadedSource } from './source';
import type { OneSource } from './spec';
import type { Memo, Task } from './task';

export interface SourceContext extends PullContext {
  /** The namespace that the operator is installed in, where the user chose one. Charts are rendered for it. */
  readonly namespace?: string;
  /** Packages that are sources too, and so need not be asked for. */
  readonly alongside?: readonly string[];
  /** Give the operators and environments of one run the same one. */
  readonly memo: Memo;
}

/** How `opsynth update` moves a pin. Empty for a source that has none yet. */
export interface PinChange {
  /** It is of another kind where the source was edited. */
  readonly from?: Pin;
  /** A version or a range, within the source's own. */
  readonly to?: string;
  /** Take every hop of an upgrade graph, and not just the next. */
  readonly latest?: boolean;
  /** Ignore the upgrade graph. */
  readonly force?: boolean;
}

export interface Resolved<P extends Pin = Pin> {
  readonly pin: P;
  /** Present where finding the pin meant loading it. */
  readonly source?: LoadedSource;
  /** For a package of a catalog. */
  readonly resolution?: Resolution;
  /** For a chart, a newer version that its range keeps out. */
  readonly beyondRange?: string;
}

export interface PinnedSource<P extends Pin = Pin> extends Resolved<P> {
  readonly source: LoadedSource;
}

/** What the lock holds and what the project file asks for, in words. */
export interface Difference {
  readonly held: string;
  readonly asked: string;
}

export interface Driver<Spec extends OneSource = OneSource, P extends Pin = Pin> {
  /** The source in words. `held` gives the same words for a pin that stands for it, at whatever version. */
  asked(spec: Spec): string;
  held(pin: P): string;
  /** Why a pin of this source does not satisfy it any more. `place` is the project file. */
  difference(spec: Spec, pin: P, place: string): Difference | undefined;
  /** Asks the server what the source means today. */
  resolve(spec: Spec, context: SourceContext, change: PinChange): Resolved<P>;
  /**
   * Needs no network once the content is in the cache. The pin comes back with what only loading shows, such as subcharts.
   * `spec` is undefined for the pin of a source that has since been replaced by another kind.
   */
  load(spec: Spec | undefined, pin: P, context: SourceContext): Task<PinnedSource<P>>;
}
