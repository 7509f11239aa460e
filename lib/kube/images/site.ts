import type { Path } from '../../base/json';
import type { ImageReference } from './image-reference';

/** A place in an object that names an image. */
export interface ImageSite {
  /** For an image that is split over several fields, the one that holds its registry. */
  readonly path: Path;
  readonly image: ImageReference;
  /** The key, flag or variable that holds it. */
  readonly setting: string;
  /** `certain` where Kubernetes or OLM takes it as an image; `likely` where its name or its form says so. */
  readonly certainty: 'certain' | 'likely';
  /** Whether it is one word of a longer text. */
  readonly inText: boolean;
  /** Whether its parts stand in several fields, which a program joins. */
  readonly split: boolean;
  /** Changes the object in place. */
  readonly set: (image: ImageReference) => void;
}
