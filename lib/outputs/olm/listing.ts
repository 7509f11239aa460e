/** How a catalog presents the operator: from the options, else from a source bundle, else a default that passes OLM's validators. */
import { listed, nearest, OpsynthError, type Warn } from '../../manifest/errors';
import { formatImage, parseImage, qualified } from '../../manifest/image';
import {
  at,
  clone,
  compareText,
  isObject,
  objectAt,
  objectsAt,
  stringAt,
  unique,
  type JsonObject,
} from '../../manifest/json';
import { copyOf, groupOf, isCrd, type Manifest } from '../../manifest/manifest';
import { toDnsLabel } from '../../manifest/names';
import { containersOf } from '../../manifest/pods';
import { resourceOfCrd } from '../../manifest/resources';
import { parseVersion } from '../../manifest/version';
import type { Rendering } from '../../operator/rendering';
import { visitImages } from '../../operator/transforms/images';
import { apisOf, exampleOf } from './apis';
import type { Contents } from './contents';
import { withoutGitOps } from './draft';
import type { OlmOptions } from './options';

const CATEGORIES = [
  'AI/Machine Learning',
  'Application Runtime',
  'Big Data',
  'Cloud Provider',
  'Database',
  'Developer Tools',
  'Integration & Delivery',
  'Logging & Tracing',
  'Modernization & Migration',
  'Monitoring',
  'Networking',
  'Observability',
  'OpenShift Optional',
  'Security',
  'Storage',
  'Streaming & Messaging',
];
const CAPABILITIES = ['Basic Install', 'Seamless Upgrades', 'Full Lifecycle', 'Deep Insights', 'Auto Pilot'];
/** A source bundle's annotations that describe its own build or install, and not ours. */
const STALE =
  /^(createdAt|containerImage|alm-examples|olm\.(examples|skipRange|targetNamespaces|operatorGroup|operatorNamespace)|operators\.operatorframework\.io\/(builder|project_layout))$/;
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
  readonly annotations: Readonly<Record<string, string>>;
  readonly labels?: JsonObject;
}

export function listingOf(
  packageName: string,
  rendering: Rendering,
  options: OlmOptions,
  icon: Icon | undefined,
  warn: Warn,
): Listing {
  const published = rendering.bundle?.listing;
  const source = objectAt(published, 'spec') ?? {};
  const moved = (key: string, value: unknown): boolean =>
    key.endsWith('/suggested-namespace-template') && !String(value).includes(`"${rendering.namespace}"`);
  const inherited = Object.entries(objectAt(published, 'metadata', 'annotations') ?? {}).filter(
    ([key, value]) => !STALE.test(key) && !moved(key, value),
  );
  const annotations: Record<string, string> = {
    ...Object.fromEntries(inherited.map(([key, value]) => [key, String(value ?? '')])),
    ...options.annotations,
  };
  /** What the options give must be valid. What a source bundle gives is left out where it is not. */
  const valid = <T>(
    key: string,
    given: readonly T[] | undefined,
    carried: readonly T[],
    fault: (item: T) => readonly [string, string] | undefined,
  ): T[] | undefined => {
    const kept = (given ?? carried).filter((item) => {
      const [cause, remedy] = fault(item) ?? [];
      if (cause && given) throw new OpsynthError(`outputs.olm.${key}`, cause, remedy!);
      if (cause)
        warn({
          place: `ClusterServiceVersion/${rendering.bundle!.name}`,
          cause: `${cause}, so it is left out`,
          remedy: `set 'outputs.olm.${key}'`,
        });
      return !cause;
    });
    return kept.length > 0 ? kept : undefined;
  };
  const oneOf =
    (allowed: readonly string[], what: string) =>
    (item: string): [string, string] | undefined => {
      const near = nearest(item, allowed);
      return allowed.includes(item)
        ? undefined
        : [
            `'${item}' is not one of OperatorHub's ${what}`,
            near ? `did you mean '${near}'?` : `use one of ${allowed.join(', ')}`,
          ];
    };
  const words = (text: string | undefined): string[] =>
    (text ?? '')
      .split(',')
      .map((word) => word.trim())
      .filter(Boolean);
  const given = (key: string): string[] | undefined =>
    options.annotations?.[key] === undefined ? undefined : words(options.annotations[key]);
  const categories = valid(
    'categories',
    options.categories ?? given('categories'),
    words(annotations.categories),
    oneOf(CATEGORIES, 'categories'),
  );
  const capabilities = valid(
    'annotations.capabilities',
    given('capabilities'),
    words(annotations.capabilities),
    oneOf(CAPABILITIES, 'capability levels'),
  );
  const maintainers = valid<unknown>('maintainers', options.maintainers, objectsAt(source, 'maintainers'), (one) =>
    stringAt(one, 'name') &&
    /^([^<>@]*<[^\s<>@,]+@[^\s<>@,]+>|[^\s<>@,]+@[^\s<>@,]+)$/.test(stringAt(one, 'email') ?? '')
      ? undefined
      : [`the maintainer '${stringAt(one, 'name') ?? ''}' lacks a name or a valid email address`, 'give both'],
  );
  const links = valid<unknown>('links', options.links, objectsAt(source, 'links'), (one) =>
    stringAt(one, 'name') && URL.canParse(stringAt(one, 'url') ?? '')
      ? undefined
      : [`the link '${stringAt(one, 'name') ?? ''}' lacks a name or a whole URL`, 'give both'],
  );
  const kubeVersion = options.minKubeVersion?.replace(/^v/, '').replace(/^\d+\.\d+$/, '$&.0');
  const minKubeVersion = valid(
    'minKubeVersion',
    kubeVersion === undefined ? undefined : [kubeVersion],
    words(stringAt(source, 'minKubeVersion')),
    (text) =>
      parseVersion(text)
        ? undefined
        : [`the Kubernetes version '${text}' is not a semantic version`, 'write it as 1.29.0'],
  )?.[0];
  const icons = (objectsAt(source, 'icon') as unknown as Icon[]).filter(
    ({ base64data, mediatype }) => base64data && /^image\/(gif|jpeg|png|svg\+xml)$/.test(mediatype),
  );

  const displayName =
    options.displayName ||
    stringAt(source, 'displayName') ||
    packageName
      .split('-')
      .map((word) => word.charAt(0).toUpperCase() + word.slice(1))
      .join(' ');
  const kinds = unique(rendering.objects.filter(isCrd).map((crd) => resourceOfCrd(crd).kind));
  const description =
    options.description ||
    stringAt(source, 'description') ||
    `${displayName} is a Kubernetes operator${kinds.length > 0 ? ` for ${listed(kinds)}` : ''}.`;
  const provider = options.provider
    ? { name: options.provider }
    : stringAt(source, 'provider', 'name')
      ? source.provider
      : { name: displayName };
  const spec = {
    ...Object.fromEntries(CARRIED_FIELDS.map((key) => [key, source[key] || undefined])),
    displayName,
    description,
    provider,
    maintainers,
    links,
    minKubeVersion,
    keywords: options.keywords ?? source.keywords ?? undefined,
    icon: icon ? [icon] : icons.length > 0 ? icons.slice(0, 1) : undefined,
  };
  const summary =
    (options.description ? options.annotations?.description : annotations.description) ??
    description.trim().split('\n')[0]!.slice(0, 300);
  return clone({
    spec,
    annotations: {
      ...annotations,
      description: summary,
      categories: categories?.join(', ') as string,
      capabilities: capabilities?.[0] ?? 'Basic Install',
    },
    labels: objectAt(published, 'metadata', 'labels'),
  });
}

/** Examples by `group/kind`: the options', else a source bundle's, else the install's own custom resources or one made from the schema. */
export function examplesOf(
  { rendering, crds, apiServices }: Contents,
  options: OlmOptions,
  warn: Warn,
): Map<string, JsonObject[]> {
  const apis = [...crds.flatMap(apisOf), ...apiServices].map(
    ({ group, version, kind }) => `${String(group)}/${String(version)} ${String(kind)}`,
  );
  const owned = new Set(apis);
  const apiOf = ({ apiVersion, kind }: JsonObject): string => `${String(apiVersion)} ${String(kind)}`;
  const stray = options.examples?.find((example) => !owned.has(apiOf(example)));
  if (stray)
    throw new OpsynthError(
      'outputs.olm.examples',
      `the bundle serves no '${apiOf(stray)}'`,
      `give each example an apiVersion and kind among ${listed(apis, 4) || 'its CRDs'}`,
    );
  const published = options.examples ? [] : publishedExamples(rendering, warn);
  const dropped = unique(published.map(apiOf).filter((api) => !owned.has(api)));
  if (dropped.length > 0) {
    warn({
      place: `ClusterServiceVersion/${rendering.bundle!.name}`,
      cause: `its examples of ${listed(dropped, 4)} are left out, since the bundle owns no such API`,
      remedy: 'nothing needs doing',
    });
  }
  const examples = new Map<string, JsonObject[]>();
  const keyOf = (example: JsonObject): string => `${groupOf(example as Manifest)}/${String(example.kind)}`;
  const add = (example: JsonObject): unknown =>
    examples.set(keyOf(example), [...(examples.get(keyOf(example)) ?? []), example]);
  for (const example of options.examples ?? published) if (owned.has(apiOf(example))) add(example);
  if (options.examples ?? examples.size > 0) return examples;
  const instances = rendering.objects.filter((object) => owned.has(apiOf(object))).map(withoutGitOps);
  for (const example of [
    ...instances.map((one) => clone({ ...one, metadata: { name: one.metadata.name } })),
    ...crds.map(exampleOf),
  ])
    if (!examples.has(keyOf(example))) add(example);
  return examples;
}

function publishedExamples({ bundle }: Rendering, warn: Warn): JsonObject[] {
  const text = stringAt(bundle?.listing, 'metadata', 'annotations', 'alm-examples')?.trim() || '[]';
  try {
    return [JSON.parse(text) as unknown].flat().filter(isObject);
  } catch {
    warn({
      place: `ClusterServiceVersion/${bundle!.name}`,
      cause: 'its alm-examples are not JSON, so they are left out',
      remedy: "set 'outputs.olm.examples'",
    });
    return [];
  }
}

/** A variable may give several images, such as a line `version=image` for each version of an operand. */
function imagesListedIn(variable: JsonObject): string[] {
  const words = /image/i.test(String(variable.name)) ? stringAt(variable, 'value')?.split(/[\s,;="'[\]{}]+/) : [];
  return (words ?? []).filter((word) => {
    const image = parseImage(word);
    return image?.host !== undefined && (image.tag ?? image.digest) !== undefined;
  });
}

/** Every image that a mirror needs: those of containers, those that settings name, a source bundle's, and the options'. */
export function relatedImagesOf(
  { objects, bundle, options: { images: mirror } }: Rendering,
  options: OlmOptions,
): JsonObject[] {
  const names = new Map<string, string>();
  const add = (name: unknown, image: string): unknown =>
    names.has(image) || !parseImage(image) || names.set(image, toDnsLabel(String(name ?? '')) || 'image');
  for (const [name, image] of Object.entries(options.relatedImages ?? {})) {
    if (!parseImage(image))
      throw new OpsynthError(
        `outputs.olm.relatedImages.${name}`,
        `'${image}' is not an image reference`,
        'write it as registry/name:tag',
      );
    add(name, image);
  }
  for (const container of objects.flatMap(containersOf)) add(container.name, String(container.image));
  for (const object of objects.filter((one) => !isCrd(one))) {
    visitImages(copyOf(object), (image, path) => {
      const variable = path.at(-1) === 'value' ? stringAt(at(object, ...path.slice(0, -1)), 'name') : undefined;
      add(variable?.replace(/^RELATED_IMAGE_/, '') ?? image.path.split('/').at(-1), formatImage(image));
    });
  }
  for (const variable of objects.flatMap(containersOf).flatMap((container) => objectsAt(container, 'env')))
    for (const image of imagesListedIn(variable)) add(String(variable.name).replace(/^RELATED_IMAGES?_/, ''), image);
  for (const { name, image } of objectsAt(bundle?.listing, 'spec', 'relatedImages')) {
    const parsed = parseImage(String(image));
    const registry = mirror?.registry?.replace(/\/$/, '');
    if (parsed) add(name, formatImage(registry ? { ...parsed, host: registry, path: qualified(parsed).path } : parsed));
  }
  // A setting may give a repository, and its tag apart. A mirror would take that for 'latest'.
  const repositoryOf = (image: string): string =>
    formatImage({ ...parseImage(image)!, tag: undefined, digest: undefined });
  const running = new Set(objects.flatMap(containersOf).map(({ image }) => image));
  for (const image of [...names.keys()])
    if (repositoryOf(image) !== image && !running.has(repositoryOf(image))) names.delete(repositoryOf(image));
  const counts = new Map<string, number>();
  return [...names]
    .sort((a, b) => compareText(a[1], b[1]) || compareText(a[0], b[0]))
    .map(([image, name]) => {
      counts.set(name, (counts.get(name) ?? 0) + 1);
      return { name: counts.get(name) === 1 ? name : `${name}-${counts.get(name)}`, image };
    });
}
