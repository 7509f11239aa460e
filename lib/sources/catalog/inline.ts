import { OpsynthError } from '../../base/errors';
import { objectsAt, stringAt } from '../../base/json';
import { decodeText } from '../../base/text';
import type { Manifest } from '../../kube/object/manifest';
import { collectManifests, parseDocuments } from '../../kube/object/read';
import { withApiVersion } from '../bundle/typed';
import { field, propertiesOf, readBlobs } from './blobs';
import type { Bundle } from './catalog';

/** The objects that a catalog holds for a bundle in `olm.bundle.object` properties. Undefined when its image must be pulled. */
export function inlineObjects(bundle: Bundle): Manifest[] | undefined {
  const objects = bundle.hasObjects ? readObjects(bundle) : [];
  const csv = objects.find((object) => object.kind === 'ClusterServiceVersion');
  const names = new Set(objects.map((object) => object.metadata.name));
  const owned = objectsAt(csv, 'spec', 'customresourcedefinitions', 'owned');
  // Some catalogs hold the CSV alone, for a console to show.
  if (csv && (bundle.image === '' || owned.every((crd) => names.has(stringAt(crd, 'name') ?? '')))) return objects;
  if (bundle.image !== '') return undefined;
  const remedy = 'add one to the catalog';
  throw new OpsynthError(
    bundle.place,
    `bundle ${bundle.name} has neither an image nor an inline ClusterServiceVersion`,
    remedy,
  );
}

function readObjects(bundle: Bundle): Manifest[] {
  for (const blob of readBlobs([bundle.file], bundle.package)) {
    const isOurs = field(blob.value, 'name') === bundle.name && field(blob.value, 'package') === bundle.package;
    if (blob.schema !== 'olm.bundle' || !isOurs) continue;
    return propertiesOf(blob, 'olm.bundle.object').flatMap((value, index) => {
      const [data, place] = [field(value, 'data'), `${blob.place} olm.bundle.object[${index}]`];
      if (typeof data === 'string') return objectsOf(decodeText(Buffer.from(data, 'base64'), place), place);
      if (bundle.image !== '') return [];
      throw new OpsynthError(place, "the property has no 'data'", 'give the object in base64');
    });
  }
  return [];
}

function objectsOf(text: string, file: string): Manifest[] {
  const objects: Manifest[] = [];
  for (const { value, line } of parseDocuments(text, file)) {
    collectManifests(withApiVersion(value), { file, line }, objects);
  }
  return objects;
}
