/** What keeps Argo CD, Flux and Helm in sync with the output, and keeps them from deleting data. docs/gitops.md lists each rule. */
import { at, canonicalJson, objectAt, objectsAt, type JsonObject } from '../../base/json';
import { remembered } from '../../base/remember';
import { about } from '../../kube/object/about';
import {
  clientConfigsOf,
  edited,
  groupOf,
  isCrd,
  isKind,
  sharedPartsOf,
  type Manifest,
} from '../../kube/object/manifest';
import { asStored } from '../../kube/object/stored';
import { runsOnce, SUBSTITUTE } from '../../kube/ordering/hooks';
import {
  addOptions,
  annotateIfAbsent,
  isKeptByHelm,
  isStore,
  protectFromPruning,
  RESOURCE_POLICY,
  SYNC_OPTIONS,
} from '../../kube/ordering/pruning';
import { isBuiltInGroup } from '../../kube/schema/resources';
import type { Transform } from '../pipeline/rendering';
import { hasInjectedCa, isCaBundle } from './certificates';

/** Client-side apply keeps the whole object in an annotation, and an object's annotations may have this many bytes. */
const ANNOTATION_LIMIT = 262_144;

/** Charts often put a namespace on a ClusterRole. The API server ignores it, and so must whatever compares names. */
export const withoutStrayNamespaces: Transform = (objects, { resources }) =>
  objects.map((object) =>
    object.metadata.namespace !== undefined && resources.isNamespaced(object) === false
      ? edited(object, ({ metadata }) => delete metadata.namespace)
      : object,
  );

export const withHygiene: Transform = (objects, context) => {
  const large: Manifest[] = [];
  const result = objects.map((object) =>
    edited(asStored(object), (copy) => {
      dropNoise(copy);
      if (isStore(copy)) annotateIfAbsent(copy, RESOURCE_POLICY, 'keep');
      if (isStore(copy) || (isKeptByHelm(copy) && !runsOnce(copy))) protectFromPruning(copy);
      if (!isBuiltInGroup(groupOf(copy))) addOptions(copy, SYNC_OPTIONS, 'SkipDryRunOnMissingResource=true');
      const { bytes, substitutes } = measure(copy);
      if (substitutes) annotateIfAbsent(copy, SUBSTITUTE, 'disabled');
      if (bytes > ANNOTATION_LIMIT) {
        addOptions(copy, SYNC_OPTIONS, 'ServerSideApply=true');
        large.push(copy);
      }
    }),
  );
  for (const object of large) {
    const remedy = "use 'kubectl apply --server-side'; Argo CD is told so by an annotation, and Flux always does";
    context.warn({
      id: 'needs-server-side-apply',
      ...about(object),
      cause: 'it is too large for client-side apply',
      remedy,
    });
  }
  return result;
};

function dropNoise(object: Manifest): void {
  if (at(object, 'aggregationRule') && isKind(object, 'ClusterRole') && objectsAt(object, 'rules').length === 0) {
    delete object.rules;
  }
  for (const config of clientConfigsOf(object)) {
    if (!isCaBundle(config.caBundle) || hasInjectedCa(object)) delete config.caBundle;
  }
  if (isCrd(object)) delete object.status;
}

interface Measure {
  /** The object's size as Go writes JSON, and that of its own annotations once more. */
  readonly bytes: number;
  /** Whether Flux would replace a `${variable}` in it, or halve a `$$`. */
  readonly substitutes: boolean;
}

/** Each schema is measured once, however many installs an output asks for. */
const measureSchema = remembered((schema: JsonObject) => measureJson(schema));

function measure(object: Manifest): Measure {
  const [versions, schemas] = [objectsAt(object, 'spec', 'versions'), sharedPartsOf(object)];
  const rest =
    schemas.length > 0
      ? {
          ...object,
          spec: { ...objectAt(object, 'spec'), versions: versions.map((version) => ({ ...version, schema: 0 })) },
        }
      : object;
  const parts = [measureJson(rest), measureJson(object.metadata.annotations ?? {}), ...schemas.map(measureSchema)];
  // The margin is for the annotations that are added after this, by us or by the applier.
  return {
    bytes: parts.reduce((sum, { bytes }) => sum + bytes, 512),
    substitutes: parts.some(({ substitutes }) => substitutes),
  };
}

function measureJson(value: unknown): Measure {
  let json: string;
  try {
    json = JSON.stringify(value);
  } catch {
    json = canonicalJson(value);
  }
  // Go writes <, > and & as six characters each.
  return { bytes: Buffer.byteLength(json) + 5 * (json.match(/[<>&]/g)?.length ?? 0), substitutes: /\$[{$]/.test(json) };
}
