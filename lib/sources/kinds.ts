/** The kinds of source that opsynth.lock pins. To add one, write its `SourceKind` in a folder of its own, and name it here. */
import { codeOf } from '../base/errors';
import { isImageLocation } from '../registry/oci/reference';
import { bundle } from './bundle/kind';
import type { BundlePin } from './bundle/pin';
import type { CatalogSource } from './catalog/source';
import { chart } from './chart/kind';
import type { ChartPin, ChartSource } from './chart/source';
import type { Pin, PinChange, PinnedSource, Resolved, SourceContext, SourceKind } from './source-kind';
import { url, type UrlPin, type UrlSource } from './url/kind';

/** A path or an address is of the first kind that takes it. */
export const SOURCE_KINDS: readonly SourceKind[] = [bundle, chart, url];

/** A path, a URL or an `oci://` image, each recognised by its content; a package of a catalog; a chart; or a URL with a checksum. */
export type OneSource = string | CatalogSource | ChartSource | UrlSource;

/** Some of the keys of a source, which an environment or `defaults` may give. */
export type PartialSource = Partial<ChartSource> | Partial<CatalogSource> | Partial<UrlSource>;

/** The schemas of the lock's entries are generated from this. */
export type KnownPin = BundlePin | ChartPin | UrlPin;

/** One source, or a list whose objects make one operator. */
export type SourceSpec = OneSource | readonly OneSource[];

/** None for plain files, which need no pin. Two for an `oci://` image, which is a bundle or a chart. */
export function kindsOfSource(spec: string | object, baseDir?: string): SourceKind[] {
  return SOURCE_KINDS.filter((kind) => (typeof spec === 'string' ? kind.takes(spec, baseDir) : kind.key in spec));
}

export function kindOfPin(pin: Pin): SourceKind {
  return SOURCE_KINDS.find(({ kind }) => kind === pin.kind)!;
}

export function nameOfPin(pin: Pin): string {
  return kindOfPin(pin).name(pin);
}

export function versionOfPin(pin: Pin): string {
  return kindOfPin(pin).version(pin);
}

export function isSamePin(a: Pin, b: Pin): boolean {
  return a.kind === b.kind && kindOfPin(a).isSame(a, b);
}

/** Negative if the first is older. Undefined for pins of different things, and for versions that have no order. */
export function comparePins(a: Pin, b: Pin): number | undefined {
  return a.kind === b.kind && nameOfPin(a) === nameOfPin(b) ? kindOfPin(a).compare?.(a, b) : undefined;
}

/** Whether the pin's kind can read this source. */
export function isOfKind(spec: string | object, pin: Pin, baseDir?: string): boolean {
  return kindsOfSource(spec, baseDir).includes(kindOfPin(pin));
}

/** Whether the pin is one of this source, at whatever version. */
export function standsFor(pin: Pin, spec: OneSource, baseDir?: string): boolean {
  return isOfKind(spec, pin, baseDir) && kindOfPin(pin).asked(spec) === kindOfPin(pin).held(pin);
}

/** Asks the server what a source means today. */
export async function resolvePin(spec: OneSource, context: SourceContext, change: PinChange = {}): Promise<Resolved> {
  const resolveAs = (kind: SourceKind): Promise<Resolved> =>
    kind.resolve(spec, context, { ...change, from: change.from?.kind === kind.kind ? change.from : undefined });
  try {
    return await resolveAs(kindsOfSource(spec, context.baseDir)[0]!);
  } catch (error) {
    if (typeof spec !== 'string' || !isImageLocation(spec)) throw error;
    if (codeOf(error) === 'image-is-chart') return resolveAs(chart);
    // Charts have no tag 'latest', which is what an image without a tag means.
    if (codeOf(error) !== 'no-such-image' || /[:@][^/]*$/.test(spec)) throw error;
    return resolveAs(chart).catch(() => Promise.reject(error));
  }
}

/** Loads a pin, from the lock or from `resolvePin`. `spec` gives what the pin does not hold, such as a chart's values. */
export async function loadPin(spec: OneSource, resolved: Resolved, context: SourceContext): Promise<PinnedSource> {
  const { pin, source } = resolved;
  if (source) return { ...resolved, source };
  const own = isOfKind(spec, pin, context.baseDir) ? spec : undefined;
  return { ...resolved, ...(await kindOfPin(pin).load(own, pin, context)) };
}
