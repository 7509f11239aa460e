/** How a catalog presents the operator: from the options, else from an earlier ClusterServiceVersion, else a default that passes OLM's validators. */
import { OpsynthError } from '../../../base/errors';
import { clone, objectAt, objectsAt, stringAt, unique, type JsonObject } from '../../../base/json';
import { parseVersion } from '../../../base/version';
import { listed, nearest } from '../../../base/words';
import type { Warn } from '../../../diagnostics/warning';
import { isCrd } from '../../../kube/manifest';
import { resourceOfCrd } from '../../../kube/resources';
import type { Rendering } from '../../../operator/rendering';
import type { OlmOptions } from '../options';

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
  /** The ClusterServiceVersion that gives the defaults and the descriptors: `baseCsv`, else a source bundle's. */
  readonly published?: JsonObject;
}

export function nameOfCsv(csv: JsonObject | undefined): string {
  return `ClusterServiceVersion/${stringAt(csv, 'metadata', 'name')}`;
}

export function listingOf(
  packageName: string,
  rendering: Rendering,
  options: OlmOptions,
  { icon, baseCsv }: { readonly icon?: Icon; readonly baseCsv?: JsonObject },
  warn: Warn,
): Listing {
  const published = baseCsv ?? rendering.bundle?.listing;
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
      if (cause) {
        warn({
          id: 'olm-listing-invalid',
          place: nameOfCsv(published),
          cause: `${cause}, so it is left out`,
          remedy: `set 'outputs.olm.${key}'`,
        });
      }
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
    published,
  });
}
