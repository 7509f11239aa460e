/** Exactly one bundle. */
export interface BundlePin {
  readonly kind: 'bundle';
  readonly package: string;
  /** The bundle's name. */
  readonly name: string;
  readonly version: string;
  /** The catalog that it was chosen from, as the source names it. Absent for a source that is an image. */
  readonly catalog?: string;
  /** As the source asked. */
  readonly channel?: string | readonly string[];
  /** As the source or the catalog names it. */
  readonly image?: string;
  /** Of the image. Absent for an inline bundle whose image is named by a tag, since that is never looked up. */
  readonly digest?: string;
  /** For an inline bundle, the digest of its objects. */
  readonly contentDigest?: string;
  /** For an inline bundle, the digest of the catalog image that holds it. */
  readonly catalogDigest?: string;
}
