/** Compares two renders of a chart, and puts a mark in place of each value that differs. A mark that reaches the output stops the build. */
import { OpsynthError } from '../../base/errors';
import { at, equal, isObject, objectAt, setKey, unique, type JsonObject } from '../../base/json';
import {
  edited,
  identityOf,
  isCrd,
  isKind,
  nameOf,
  originOf,
  withOrigin,
  type Manifest,
} from '../../kube/object/manifest';
import { podTemplateOf } from '../../kube/workloads/pods';
import { INVENTED, INVENTED_CERTIFICATE } from '../../operator/checks/invented';

/** Objects whose names differ are paired in order, since Helm sorts by kind and then by template. */
export function withInventedMarked(
  objects: readonly Manifest[],
  again: readonly Manifest[],
  place: string,
): readonly Manifest[] {
  if (
    !equal(
      objects.map(({ kind }) => kind),
      again.map(({ kind }) => kind),
    )
  ) {
    throw new OpsynthError(
      place,
      'the chart gives other objects each time it is rendered',
      'set the values that its templates otherwise choose at random',
    );
  }
  // A template that loops over unordered keys gives the same objects in another order, which does no harm.
  const [ours, theirs] = [new Set(objects.map(identityOf)), new Map(again.map((one) => [identityOf(one), one]))];
  const renamed = again.filter((object) => !ours.has(identityOf(object)));
  const marked = objects.map((object, index) => {
    const isRepeat = identityOf(again[index]!) === identityOf(object) && equal(object, again[index]);
    return isRepeat ? object : markedObject(object, theirs.get(identityOf(object)) ?? renamed.shift() ?? again[index]!);
  });
  const hasInventedSecret = marked.some((object, index) => object !== objects[index] && isKind(object, 'Secret'));
  return hasInventedSecret ? marked.map(withoutChecksums) : marked;
}

function markedObject(object: Manifest, twin: Manifest): Manifest {
  if (equal(object, twin)) return object;
  if (isCrd(object) && !equal(at(object, 'spec', 'versions'), at(twin, 'spec', 'versions'))) {
    throw new OpsynthError(
      `${nameOf(object)} spec.versions`,
      'the chart gives another schema each time it is rendered',
      "turn this CRD off with the chart's values, and add it as a source of its own",
    );
  }
  const result = marked(object, twin) as Manifest;
  const [name, other] = [object.metadata.name, twin.metadata.name];
  if (name !== other) {
    // The words that stay let 'exclude' find the object.
    const words = other.split('-');
    const kept = name.split('-').filter((word, index) => word === words[index] && !/^\d+$/.test(word));
    result.metadata.name = [...kept, INVENTED].join('-');
  }
  return withOrigin(result, originOf(object));
}

function marked(a: unknown, b: unknown): unknown {
  if (equal(a, b)) return a;
  if (Array.isArray(a) && Array.isArray(b) && a.length === b.length) {
    return a.map((item, index) => marked(item, b[index]));
  }
  if (!isObject(a) || !isObject(b)) {
    return typeof a === 'string' && Buffer.from(a.slice(0, 24), 'base64').includes('-----BEGIN')
      ? INVENTED_CERTIFICATE
      : INVENTED;
  }
  const result: JsonObject = {};
  for (const key of unique([...Object.keys(a), ...Object.keys(b)])) {
    const isInBoth = Object.hasOwn(a, key) && Object.hasOwn(b, key);
    setKey(result, isInBoth ? key : INVENTED, isInBoth ? marked(a[key], b[key]) : INVENTED);
  }
  return result;
}

/** A checksum of an invented Secret restarts pods when Helm makes a new one. That Secret never reaches the output. */
function withoutChecksums(object: Manifest): Manifest {
  const annotationsOf = (one: Manifest): JsonObject => objectAt(podTemplateOf(one), 'metadata', 'annotations') ?? {};
  const keys = Object.keys(annotationsOf(object)).filter(
    (key) => /checksum|hash/i.test(key) && annotationsOf(object)[key] === INVENTED,
  );
  return keys.length === 0 ? object : edited(object, (copy) => keys.forEach((key) => delete annotationsOf(copy)[key]));
}
