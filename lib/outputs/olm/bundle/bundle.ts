/** One registry+v1 bundle: its ClusterServiceVersion and its files. */
import { deflatedSize } from '../../../base/deflate';
import { atOption, OpsynthError } from '../../../base/errors';
import { sha256 } from '../../../base/hash';
import { canonicalJson, clone, equal, objectsAt, stringAt, type JsonObject } from '../../../base/json';
import { toYaml } from '../../../base/yaml/write';
import { HEADER } from '../../../folder/layout';
import { BUNDLE_ANNOTATION, SUGGESTED_NAMESPACE } from '../../../kube/object/bundle';
import { edited, groupOf, isCrd, isKind, type Manifest } from '../../../kube/object/manifest';
import { fitName, isSharedNamespace } from '../../../kube/object/names';
import { crdGroupKind } from '../../../kube/ordering/needs';
import { containersOf } from '../../../kube/workloads/pods';
import type { InstallMode } from '../../../operator/construct/props';
import type { Rendering } from '../../../operator/pipeline/rendering';
import type { ChannelEntry } from '../catalog/history';
import { bundleName, type Release } from '../release';
import { ownedEntries } from './apis';
import type { BundleContents } from './contents';
import { withoutGitOps } from './draft';
import type { Listing } from './listing';
import { INSTALL_MODES } from './modes';

/** OLM copies the examples onto every pod, and an object's annotations may have 256 KiB in all. */
const EXAMPLES_BUDGET = 128 * 1024;

interface BundleFile {
  readonly path: string;
  readonly text: string;
  /** What it takes of the ConfigMap that OLM unpacks the bundle into. */
  readonly packed: number;
}

export interface BuiltBundle {
  readonly package: string;
  readonly csv: Manifest;
  readonly crds: readonly Manifest[];
  /** All the objects but the ClusterServiceVersion. */
  readonly objects: readonly Manifest[];
  /** The entries of metadata/dependencies.yaml and metadata/properties.yaml. */
  readonly dependencies: readonly JsonObject[];
  readonly properties: readonly JsonObject[];
  readonly files: readonly BundleFile[];
  readonly packed: number;
}

/** What all the bundles of a release are made from. */
export interface BundleInputs {
  readonly release: Release;
  readonly contents: BundleContents;
  readonly listing: Listing;
  readonly examples: ReadonlyMap<string, readonly JsonObject[]>;
  readonly relatedImages: readonly JsonObject[];
  readonly entryOf: (packageName: string) => ChannelEntry;
  readonly crdFiles: CrdFiles;
  /** Those of metadata/annotations.yaml that OLM does not define. */
  readonly annotations: Readonly<Record<string, string>>;
  readonly isForHub: boolean;
}

/** Writes and compresses each CRD once, however many ways of sharding are tried. */
export class CrdFiles {
  private readonly made = new Map<string, { crd: Manifest; file: BundleFile }>();

  public of(crd: Manifest): BundleFile {
    const { name } = crd.metadata;
    const before = this.made.get(name);
    if (before && equal(before.crd, crd)) return before.file;
    const file = fileOf(`manifests/${fitName(name, 200)}.crd.yaml`, toYaml(crd));
    this.made.set(name, { crd, file });
    return file;
  }
}

function fileOf(path: string, yaml: string): BundleFile {
  return { path, text: HEADER + yaml, packed: packedSize(HEADER + yaml) };
}

/** The bundle that runs the operator. It owns `crds`, and requires the packages in `shards` for the others. */
export function controllerBundle(
  inputs: BundleInputs,
  crds: readonly Manifest[],
  shards: readonly string[],
): BuiltBundle {
  const { release, contents, listing, relatedImages } = inputs;
  const { rendering, deployments, permissions, clusterPermissions, webhooks, apiServices } = contents;
  const source = rendering.bundle;
  const some = <T>(items: readonly T[]): readonly T[] | undefined => (items.length > 0 ? items : undefined);
  const own = new Set(contents.crds.map(({ metadata }) => metadata.name));
  const required = objectsAt(listing.published, 'spec', 'customresourcedefinitions', 'required').filter(
    ({ name }) => !own.has(String(name)),
  );
  const requiredApis = objectsAt(listing.published, 'spec', 'apiservicedefinitions', 'required');
  const manager = rendering.objects.find(
    (object) => isKind(object, 'Deployment') && object.metadata.name === rendering.manager?.deployment,
  );
  const containerImage =
    manager &&
    stringAt(
      containersOf(manager).find(({ name }) => name === rendering.manager!.container),
      'image',
    );
  const csv = csvOf(inputs, release.package, crds, contents.modes, apiServices, {
    metadata: { labels: listing.labels, annotations: { containerImage, ...listing.annotations } },
    spec: {
      ...listing.spec,
      install: {
        strategy: 'deployment',
        spec: { deployments, permissions: some(permissions), clusterPermissions: some(clusterPermissions) },
      },
      customresourcedefinitions: { owned: some(ownedEntries(crds, listing.published)), required: some(required) },
      apiservicedefinitions: { owned: some(apiServices), required: some(requiredApis) },
      webhookdefinitions: some(webhooks),
      relatedImages: some(relatedImages),
    },
  });
  const dependencies = [
    ...(source?.dependencies ?? []).filter(
      (dependency) => !shards.includes(stringAt(dependency, 'value', 'packageName') ?? ''),
    ),
    ...shards.map((packageName) => ({ type: 'olm.package', value: { packageName, version: release.version.text } })),
  ];
  return bundleOf(inputs, {
    package: release.package,
    csv,
    crds,
    objects: [...crds, ...contents.carried],
    dependencies,
    properties: source?.properties ?? [],
  });
}

/** A bundle of CRDs alone. It runs nothing, so every install mode is true of it. */
export function shardBundle(inputs: BundleInputs, packageName: string, crds: readonly Manifest[]): BuiltBundle {
  const { displayName, provider, maintainers, links, minKubeVersion, icon } = inputs.listing.spec;
  const description = `CRDs of ${displayName}. The package ${inputs.release.package} has their controller.`;
  const csv = csvOf(inputs, packageName, crds, INSTALL_MODES, [], {
    metadata: {
      annotations: {
        description,
        capabilities: 'Basic Install',
        'operators.operatorframework.io/operator-type': 'non-standalone',
      },
    },
    spec: {
      displayName: `${displayName} CRDs ${packageName.split('-').at(-1)}`,
      description,
      provider,
      maintainers,
      links,
      minKubeVersion,
      icon: inputs.isForHub ? icon : undefined,
      install: { strategy: 'deployment', spec: { deployments: [] } },
      customresourcedefinitions: { owned: ownedEntries(crds, inputs.listing.published) },
    },
  });
  return bundleOf(inputs, { package: packageName, csv, crds, objects: crds, dependencies: [], properties: [] });
}

interface CsvParts {
  readonly metadata: { readonly labels?: JsonObject; readonly annotations: JsonObject };
  readonly spec: JsonObject;
}

function csvOf(
  inputs: BundleInputs,
  packageName: string,
  crds: readonly Manifest[],
  modes: readonly InstallMode[],
  apiServices: readonly JsonObject[],
  parts: CsvParts,
): Manifest {
  const {
    release: { version },
    contents: {
      rendering: { namespace },
      home,
    },
  } = inputs;
  const { replaces, skips, skipRange } = inputs.entryOf(packageName);
  const kinds = new Set([
    ...crds.map(crdGroupKind),
    ...apiServices.map(({ group, kind }) => `${String(group)}/${String(kind)}`),
  ]);
  let room = EXAMPLES_BUDGET;
  const examples = [...kinds]
    .flatMap((kind) => inputs.examples.get(kind) ?? [])
    .map(canonicalJson)
    .filter((text) => (room -= text.length) > 0);
  const template = home && withoutGitOps(home);
  const annotations = {
    ...parts.metadata.annotations,
    'alm-examples': `[${examples.map((text) => `\n  ${text}`).join(',')}\n]`,
    'olm.skipRange': skipRange,
    [SUGGESTED_NAMESPACE]: isSharedNamespace(namespace) ? undefined : namespace,
    ...((template?.metadata.labels ?? template?.metadata.annotations)
      ? { 'operatorframework.io/suggested-namespace-template': canonicalJson(template) }
      : {}),
  };
  return clone({
    apiVersion: 'operators.coreos.com/v1alpha1',
    kind: 'ClusterServiceVersion',
    metadata: { name: bundleName(inputs.release, packageName), labels: parts.metadata.labels, annotations },
    spec: {
      ...parts.spec,
      version: version.text,
      replaces,
      skips,
      installModes: INSTALL_MODES.map((type) => ({ type, supported: modes.includes(type) })),
    },
  }) as Manifest;
}

function bundleOf({ crdFiles }: BundleInputs, bundle: Omit<BuiltBundle, 'files' | 'packed'>): BuiltBundle {
  const { csv, dependencies, properties } = bundle;
  const files = [
    fileOf(`manifests/${bundle.package}.clusterserviceversion.yaml`, toYaml(csv)),
    ...bundle.objects.map((object) => (isCrd(object) ? crdFiles.of(object) : fileOf(pathOf(object), toYaml(object)))),
    ...(dependencies.length > 0 ? [fileOf('metadata/dependencies.yaml', toYaml({ dependencies }))] : []),
    ...(properties.length > 0 ? [fileOf('metadata/properties.yaml', toYaml({ properties }))] : []),
  ];
  return { ...bundle, files, packed: files.reduce((sum, { packed }) => sum + packed, 0) };
}

/** A file's name becomes a ConfigMap's key. A role's name may hold any character, so one that is changed gains a hash. */
function pathOf(object: Manifest): string {
  const { name } = object.metadata;
  const plain = name.toLowerCase().replace(/[^a-z0-9.-]+|^\.|\.{2,}/g, '-');
  return `manifests/${fitName(plain === name ? name : `${plain}-${sha256(groupOf(object) + name).slice(0, 8)}`, 180)}.${object.kind.toLowerCase()}.yaml`;
}

/** Equal for two builds that install the same. Channels and edges are the catalog's business, and may be added to later. */
export function releaseDigest(bundles: readonly BuiltBundle[]): string {
  const parts = bundles.flatMap(({ csv, files }) => [
    canonicalJson(
      edited(csv, (copy) => {
        Object.assign(copy.spec as JsonObject, { replaces: undefined, skips: undefined });
        delete copy.metadata.annotations!['olm.skipRange'];
      }),
    ),
    ...files.slice(1).map(({ text }) => sha256(text)),
  ]);
  return `sha256:${sha256(parts.join('\n'))}`;
}

/** A source bundle's annotations, such as the OpenShift versions, still hold. Those of its builder and tests do not. */
export function makeBundleAnnotations(
  { bundle }: Rendering,
  given: Readonly<Record<string, string>> = {},
): Record<string, string> {
  const odd = Object.keys(given).find((key) => key.startsWith(BUNDLE_ANNOTATION) || !/^[\w][\w./-]*$/.test(key));
  if (odd !== undefined) {
    const remedy = "use letters, digits, dots and dashes; 'package', 'channels' and 'defaultChannel' set OLM's own";
    throw new OpsynthError(atOption('outputs', 'olm', 'bundleAnnotations'), `'${odd}' cannot be set here`, remedy);
  }
  const inherited = Object.entries(bundle?.annotations ?? {}).filter(
    ([key]) => !key.startsWith('operators.operatorframework.io.'),
  );
  return { ...Object.fromEntries(inherited.map(([key, value]) => [key, String(value)])), ...given };
}

/** A bundle's folder, by path. */
export function bundleFolder(
  bundle: BuiltBundle,
  { release, annotations: more }: BundleInputs,
  defaultChannel: string,
): [string, string][] {
  const ours = {
    'mediatype.v1': 'registry+v1',
    'manifests.v1': 'manifests/',
    'metadata.v1': 'metadata/',
    'package.v1': bundle.package,
    'channels.v1': release.channels.join(','),
    'channel.default.v1': defaultChannel,
  };
  const annotations = [
    ...Object.entries(ours).map(([key, value]) => [BUNDLE_ANNOTATION + key, value]),
    ...Object.entries(more),
  ] as [string, string][];
  const quoted = (text: string): string =>
    /^[\w.,/+-]+$/.test(text) ? text : `"${text.replace(/["\\$]/g, '\\$&').replace(/[\r\n]+/g, ' ')}"`;
  const labels = annotations.map(([key, value]) => `LABEL ${quoted(key)}=${quoted(value)}\n`).join('');
  return [
    ...bundle.files.map(({ path, text }): [string, string] => [path, text]),
    ['metadata/annotations.yaml', HEADER + toYaml({ annotations: Object.fromEntries(annotations) })],
    ['bundle.Dockerfile', `${HEADER}FROM scratch\n\n${labels}\nCOPY manifests /manifests/\nCOPY metadata /metadata/\n`],
  ];
}

/** OLM compresses with Go's gzip, whose sizes are within 1% of Node's. */
const GO_MARGIN = 1.02;
const GZIP_WRAPPER = 18;

/** What a file takes of the ConfigMap: it is compressed, then written as base64. */
function packedSize(text: string): number {
  return 4 * Math.ceil(((deflatedSize(Buffer.from(text), { level: 6 }) + GZIP_WRAPPER) * GO_MARGIN) / 3);
}
