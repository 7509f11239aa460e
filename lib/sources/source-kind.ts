/** What a kind of source provides, so that it can be locked, loaded, updated and promoted. kinds.ts lists the kinds. */
import { OpsynthError } from '../base/errors';
import type { Memo } from '../base/remember';
import type { ParsedChunks } from '../base/yaml/read';
import type { PullContext } from '../registry/options';
import type { LoadedSource } from './source';

/** What opsynth.lock records of a source, so that it loads the same each time. Each kind adds fields of its own. */
export interface Pin {
  readonly kind: string;
  /** Of what was downloaded. A source on this machine has neither digest, since git holds it still. */
  readonly digest?: string;
  /** Of the part of the download that is used. */
  readonly contentDigest?: string;
  /** The version of the Helm that rendered the committed output. */
  readonly helm?: string;
}

export interface SourceContext extends PullContext {
  /** The namespace that the operator is installed in, where the user chose one. Charts are rendered for it. */
  readonly namespace?: string;
  /** APIs that other sources of the same cluster define. */
  readonly served?: readonly string[];
  /** All the sources of the operator that the lock has entries for, each with its pin. */
  readonly alongside?: readonly { readonly spec: string | object; readonly pin?: Pin }[];
  /** The file that the pins are from. */
  readonly lockFile?: string;
  /** The documents of other files that the same ones are likely to be in. */
  readonly parsed?: ParsedChunks;
  /** Give the operators and environments of one run the same one. */
  readonly memo: Memo;
}

/** How `opsynth update` moves a pin. Empty for a source that has none yet. */
export interface PinChange<P extends Pin = Pin> {
  readonly from?: P;
  /** A version or a range, within the source's own. */
  readonly to?: string;
  /** Take every hop of an upgrade graph, and not just the next. */
  readonly latest?: boolean;
  /** Ignore the upgrade graph, and allow a move to an older version. */
  readonly force?: boolean;
}

/** Whether a chart may give other objects in a cluster that has this API. */
export type Asks = (api: string) => boolean;

/** A chart failed that may render in a cluster which has the APIs that it asks for. */
export class NeedsApisError extends OpsynthError {
  constructor(
    place: string,
    cause: string,
    remedy: string,
    public readonly asks?: Asks,
  ) {
    super(place, cause, remedy);
  }
}

export interface Resolved<P extends Pin = Pin> {
  readonly pin: P;
  /** Present where finding the pin meant loading it. */
  readonly source?: LoadedSource;
  /** Present for a chart that asks which APIs the cluster has. */
  readonly asks?: Asks;
  /** A newer version that the source's range keeps out. */
  readonly beyondRange?: string;
  /** The versions that an upgrade graph leads through. */
  readonly hops?: readonly string[];
  /** What the versions between the locked one and this say has changed in them. */
  readonly skippedChanges?: readonly string[];
  /** Further lines for the account of a move. */
  readonly notes?: readonly string[];
}

export interface PinnedSource<P extends Pin = Pin> extends Resolved<P> {
  readonly source: LoadedSource;
}

/** Why a pin does not satisfy its source: it is outside the range of versions, or it comes from elsewhere. */
export interface Difference {
  readonly kind: 'version' | 'origin';
  /** What the lock holds, and what the project file asks for, in words. */
  readonly held: string;
  readonly asked: string;
}

export interface SourceKind<Spec extends object = object, P extends Pin = Pin> {
  readonly kind: P['kind'];
  /** The key that makes a mapping a source of this kind, as in `{url: ...}`. */
  readonly key: string;
  /** Whether a source that is written as a path or an address is of this kind. */
  takes(location: string, baseDir?: string): boolean;

  /** The list of opsynth.lock that holds the pins, and the name of their TypeScript type. */
  readonly lock: { readonly section: string; readonly type: string };
  /** The first key of an entry of the lock that is missing or wrong, although the entry has the right type. */
  wrongKey?(pin: P): string | undefined;

  /** What messages and `opsynth update NAME` call a source. */
  nameOfSpec(spec: Spec): string;
  name(pin: P): string;
  /** Its version, or else the start of its digest. Empty for a source on this machine. */
  version(pin: P): string;
  /** Which version is older, as `sort` asks. Undefined where versions have no order. */
  compare?(a: P, b: P): number | undefined;
  /** Whether two pins load the same content. */
  isSame(a: P, b: P): boolean;
  /** Whether the source is on this machine, where git holds it still. */
  isLocal?(spec: string | Spec): boolean;
  /** Whether the source offers versions to choose from. */
  hasVersions(spec: string | Spec): boolean;
  /** Whether an upgrade graph says where this pin may move. */
  followsGraph?(pin: P): boolean;

  /** The source in words. `held` gives the same words for a pin that stands for it, at whatever version. */
  asked(spec: string | Spec): string;
  held(pin: P): string;
  /** Why a pin of this source does not satisfy it any more. `place` is the project file. */
  difference(spec: string | Spec, pin: P, place: string): Difference | undefined;
  /** Asks the server what the source means today. */
  resolve(spec: string | Spec, context: SourceContext, change: PinChange<P>): Promise<Resolved<P>>;
  /**
   * Needs no network once the content is in the cache. The pin comes back with what only loading shows, such as subcharts.
   * `spec` is undefined for the pin of a source that has since been replaced by another kind.
   */
  load(spec: string | Spec | undefined, pin: P, context: SourceContext): Promise<PinnedSource<P>>;
  /** What changed in a move, in words. Undefined where the versions say all. */
  describeMove(after: Resolved<P>, change: PinChange<P>): string | undefined;
}

/** Whether the pin holds remote content still. The others record what was used, and follow the project file freely. */
export function isRemotePin({ digest, contentDigest }: Pin): boolean {
  return (digest ?? contentDigest) !== undefined;
}
