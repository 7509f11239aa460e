/** What opsynth.lock records of a source, so that it loads the same each time. */
import type { CatalogSource } from './catalog/source';

/** Exactly one bundle. */
export interface BundlePin {
  readonly kind?: undefined;
  readonly package: string;
  /** The bundle's name. */
  readonly name: string;
  readonly version: string;
  /** The catalog that it was chosen from, as the source names it. Absent for a source that is an image. */
  readonly catalog?: string;
  /** As the source asked. */
  readonly channel?: CatalogSource['channel'];
  /** As the source or the catalog names it. */
  readonly image?: string;
  /** Of the image. Absent for an inline bundle whose image is named by a tag, since that is never looked up. */
  readonly digest?: string;
  /** For an inline bundle, the digest of its objects. */
  readonly contentDigest?: string;
  /** For an inline bundle, the digest of the catalog image that holds it. */
  readonly catalogDigest?: string;
}

/** Exactly one packaged chart on a server. */
export interface ChartRelease {
  /** Its name in `repo`, its `oci://` reference or its URL. */
  readonly chart: string;
  readonly repo?: string;
  readonly version: string;
  /** Of the archive; in a registry, of the manifest. */
  readonly digest: string;
  /** In a registry, the digest of the archive. */
  readonly contentDigest?: string;
}

/** A chart, or a kustomization that has charts. One on this machine has no version and no digest: git holds it. */
export interface ChartPin extends Partial<ChartRelease> {
  readonly kind: 'chart';
  readonly chart: string;
  /** The version of the Helm that rendered the committed output. */
  readonly helm?: string;
  /** The subcharts that had to be downloaded. */
  readonly dependencies?: readonly ChartRelease[];
}

export interface UrlPin {
  readonly kind: 'url';
  /** Without any token that it holds. */
  readonly url: string;
  readonly digest: string;
}

export type Pin = BundlePin | ChartPin | UrlPin;

/** What messages and `opsynth update NAME` call a pinned source. */
export function nameOfPin(pin: Pin): string {
  if (pin.kind === 'url') return pin.url;
  if (pin.kind === undefined) return pin.package;
  return pin.chart.startsWith('oci://') ? pin.chart.replace(/^.*\/|[:@].*$/g, '') : pin.chart;
}

/** Its version, or else the start of its digest. Empty for a chart on this machine. */
export function versionOfPin(pin: Pin): string {
  return pin.kind === 'url' ? pin.digest.slice(0, 19) : (pin.version ?? '');
}

/** Whether the pin holds remote content still. The others record what was used, and follow the project file freely. */
export function isRemotePin(pin: Pin): boolean {
  return pin.kind !== 'chart' || pin.digest !== undefined;
}
