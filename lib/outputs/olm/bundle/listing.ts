/** How a catalog presents the operator: from the options, else from an earlier ClusterServiceVersion, else a default that passes OLM's validators. */
import { clone, objectAt, objectsAt, stringAt, unique, type JsonObject } from '../../../base/json';
import { listed } from '../../../base/words';
import type { Warn } from '../../../diagnostics/warning';
import { isCrd } from '../../../kube/object/manifest';
import { resourceOfCrd } from '../../../kube/schema/resources';
import type { Rendering } from '../../../operator/pipeline/rendering';
import type { OlmOptions } from '../options';
import { aboutCsv, checkedFields } from './listing-fields';

/** A source bundle's annotations that describe its own build or install, and not ours. */
const STALE =
  /^(createdAt|containerImage|alm-examples|olm\.(examples|skipRange|targetNamespaces|operatorGroup|operatorNamespace)|operators\.operatorframework\.io\/(builder|project_layout))$/;
const BUILDER = /^operators\.operatorframework\.io\/(builder|project_layout)$/;
const CARRIED_FIELDS = ['annotations', 'cleanup', 'labels', 'maturity', 'nativeAPIs', 'selector'];

export interface Icon {
  readonly base64data: string;
  readonly mediatype: string;
}

export interface Listing {
  /** Fields of the ClusterServiceVersion's `spec`. */
  readonly spec: JsonObject & {
    readonly displayName: string;
    readonly description: string;
    readonly icon?: readonly Icon[];
  };
  readonly annotations: JsonObject;
  readonly labels?: JsonObject;
  /** The ClusterServiceVersion that gives the defaults and the descriptors: `baseCsv`, else a source bundle's. */
  readonly published?: JsonObject;
}

export function listingOf(
  packageName: string,
  rendering: Rendering,
  options: OlmOptions,
  { icon, baseCsv, createdAt }: { readonly icon?: Icon; readonly baseCsv?: JsonObject; readonly createdAt?: string },
  warn: Warn,
): Listing {
  const published = baseCsv ?? rendering.bundle?.listing;
  const source = objectAt(published, 'spec') ?? {};
  const { categories, capabilities = 'Basic Install', ...fields } = checkedFields(options, published, warn);
  const displayName = options.displayName || stringAt(source, 'displayName') || inWords(packageName);
  const description = options.description || stringAt(source, 'description') || describe(displayName, rendering);
  const provider = stringAt(source, 'provider', 'name') ? source.provider : { name: displayName };
  const annotations = {
    ...inheritedAnnotations(published, rendering.namespace, Boolean(baseCsv)),
    ...options.annotations,
  };
  const summary =
    (options.description ? options.annotations : annotations)?.description ??
    description.trim().split('\n')[0]!.slice(0, 300);
  return clone({
    spec: {
      ...Object.fromEntries(CARRIED_FIELDS.map((key) => [key, source[key] || undefined])),
      ...fields,
      displayName,
      description,
      provider: options.provider ? { name: options.provider } : provider,
      keywords: options.keywords ?? source.keywords ?? undefined,
      icon: icon ? [icon] : iconsOf(published, warn),
    },
    annotations: { ...annotations, description: summary, categories, capabilities, createdAt },
    labels: objectAt(published, 'metadata', 'labels'),
    published,
  });
}

function inheritedAnnotations(csv: JsonObject | undefined, namespace: string, isBase: boolean): Record<string, string> {
  const moved = (key: string, value: unknown): boolean =>
    key.endsWith('/suggested-namespace-template') && !String(value).includes(`"${namespace}"`);
  return Object.fromEntries(
    Object.entries(objectAt(csv, 'metadata', 'annotations') ?? {})
      .filter(([key, value]) => (!STALE.test(key) || (isBase && BUILDER.test(key))) && !moved(key, value))
      .map(([key, value]) => [key, String(value ?? '')]),
  );
}

/** A catalog has one icon. operator-sdk's scaffold has an empty one. */
function iconsOf(csv: JsonObject | undefined, warn: Warn): Icon[] | undefined {
  const given = (objectsAt(csv, 'spec', 'icon') as unknown as Icon[]).filter(({ base64data }) => base64data);
  const first = given.find(({ base64data, mediatype }) => {
    const data = String(base64data).replace(/\s/g, '');
    return (
      data.length % 4 === 0 && /^[A-Za-z0-9+/]+={0,2}$/.test(data) && /^image\/(gif|jpeg|png|svg\+xml)$/.test(mediatype)
    );
  });
  if (given.length > (first ? 1 : 0)) {
    const cause = first
      ? 'it has several icons, so all but one are left out'
      : 'its icon is not a PNG, SVG, JPEG or GIF image in base64, so it is left out';
    warn({
      id: 'olm-listing-invalid',
      ...aboutCsv(csv),
      cause,
      remedy: "name the image's file in 'outputs.olm.icon'",
    });
  }
  return first && [first];
}

function inWords(packageName: string): string {
  return packageName.replaceAll('-', ' ').replace(/\b[a-z]/g, (letter) => letter.toUpperCase());
}

function describe(displayName: string, { objects }: Rendering): string {
  const kinds = unique(objects.filter(isCrd).map((crd) => resourceOfCrd(crd).kind));
  return `${displayName} is a Kubernetes operator${kinds.length > 0 ? ` for ${listed(kinds)}` : ''}.`;
}
