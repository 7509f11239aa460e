/** The objects in what `helm template` prints. */
import { at, ensureObject, isObject, stringAt, type JsonObject } from '../../base/json';
import { Used } from '../../base/limits';
import { remembered, type Memo } from '../../base/remember';
import { decodeText } from '../../base/text';
import type { Warn, Warning } from '../../diagnostics/warning';
import {
  annotate,
  annotationOf,
  clientConfigsOf,
  edited,
  identityOf,
  isCrd,
  isKind,
  originOf,
  withOrigin,
  type Manifest,
} from '../../kube/object/manifest';
import { collectManifests, lostValues, parseDocuments } from '../../kube/object/read';
import { HOOK } from '../../kube/ordering/hooks';
import { Resources } from '../../kube/schema/resources';
import { digestOf } from '../../registry/cache';
import type { Chart } from './chart';

/** `helm install` creates these before it renders, so templates that ask for their APIs find them. */
export function crdsOf(charts: readonly Chart[], memo: Memo): Manifest[] {
  const files = charts.flatMap(({ place, files }) =>
    [...files].map(([path, content]) => ({ file: `${place}/${path}`, path, content })),
  );
  return files
    .filter(({ path }) => /^crds\/.*\.(?:ya?ml|json)$/i.test(path))
    .flatMap(({ file, content }) => parsed(asPrinted(content), file, memo, new Used()).objects)
    .filter(isCrd);
}

/** Helm prints each file of a crds folder with one more line end. */
const asPrinted = remembered((content: Buffer) => Buffer.concat([content, Buffer.from('\n')]));

/** The same bytes are parsed once. Each part is decoded alone, since a parsed string keeps the whole text that it was cut from in memory. */
function parsed(part: Buffer, file: string, memo: Memo, used: Used): { objects: Manifest[]; warnings: Warning[] } {
  return memo.once(`rendered ${digestOf(part)}`, () => {
    const documents = [...parseDocuments(decodeText(part, file), `${file} (as rendered)`, used)];
    const objects: Manifest[] = [];
    for (const { value } of documents) collectManifests(withHookName(value), { file, line: 1 }, objects);
    return { objects, warnings: documents.flatMap((document) => lostValues(document, `${file} (as rendered)`)) };
  });
}

/** Helm creates a hook anew each time, so it may have `generateName`. What is applied needs a name. */
function withHookName(value: unknown): unknown {
  const prefix = stringAt(value, 'metadata', 'generateName');
  if (!isObject(value) || !prefix || at(value, 'metadata', 'name') || !at(value, 'metadata', 'annotations', HOOK)) {
    return value;
  }
  const { generateName: _prefix, ...metadata } = value.metadata as JsonObject;
  return { ...value, metadata: { ...metadata, name: prefix.replace(/[-.]+$/, '') } };
}

/** Each object's origin is its template. A CRD that is both in crds/ and in a template is the template's, as after an install. */
export function objectsOf(output: Buffer, place: string, memo: Memo, warn: Warn): Manifest[] {
  const [used, fromCrds, fromTemplates] = [new Used(), [] as Manifest[], [] as Manifest[]];
  for (const { path, part } of partsOf(output)) {
    const file = `${place}/${path}`;
    const { objects, warnings } = parsed(part, file, memo, used);
    warnings.forEach(warn);
    const into = /^(?:charts\/[^/]+\/)*crds\//.test(path) ? fromCrds : fromTemplates;
    for (const object of objects) into.push(withOrigin({ ...object }, { file, line: 1 }));
  }
  // Helm skips a CRD that exists already, so the first of several in crds folders counts.
  const seen = new Set(fromTemplates.map(identityOf));
  const crds = fromCrds.filter((crd) => !seen.has(identityOf(crd)) && seen.add(identityOf(crd)));
  return [...crds, ...fromTemplates];
}

/** What Helm printed for each file of the chart. In Latin-1, a character's position is that of its byte. */
function partsOf(output: Buffer): { path: string; part: Buffer }[] {
  const heads = [...output.toString('latin1').matchAll(/^---\n# Source: [^/\n]+\/(.+)\n/gm)];
  return heads.map(({ 0: head, 1: path, index }, position) => ({
    path: Buffer.from(path!, 'latin1').toString(),
    part: output.subarray(index + head.length, heads[position + 1]?.index),
  }));
}

/** Helm puts an object that names no namespace into the release's. */
export function inNamespace(
  objects: readonly Manifest[],
  namespaceOf: (object: Manifest) => string | undefined,
): Manifest[] {
  const resources = new Resources(objects);
  return objects.map((object) => {
    const namespace = namespaceOf(object);
    const isNamespaced = resources.isNamespaced(object) ?? !/^Cluster[A-Z]/.test(object.kind);
    if (!namespace || !isNamespaced || object.metadata.namespace) return object;
    return withOrigin({ ...object, metadata: { ...object.metadata, namespace } }, originOf(object));
  });
}

/** A crds folder is no template, so its CRDs call the chart's Service in the namespace that its authors use. */
export function withConversionsFollowing(objects: readonly Manifest[]): Manifest[] {
  const services = objects.filter((object) => isKind(object, 'Service'));
  return objects.map((object) => {
    const called = isCrd(object) ? clientConfigsOf(object)[0]?.service : undefined;
    const [name, from] = [stringAt(called, 'name'), stringAt(called, 'namespace')];
    const [to, ...others] = services
      .filter(({ metadata }) => metadata.name === name)
      .map(({ metadata }) => metadata.namespace);
    if (!to || to === from || others.length > 0) return object;
    return edited(object, (copy) => {
      ensureObject(clientConfigsOf(copy)[0]!, 'service').namespace = to;
      for (const key of ['cert-manager.io/inject-ca-from', 'cert-manager.io/inject-ca-from-secret']) {
        const [namespace, ca] = annotationOf(copy, key)?.split('/') ?? [];
        if (ca && namespace === from) annotate(copy, key, `${to}/${ca}`);
      }
    });
  });
}
