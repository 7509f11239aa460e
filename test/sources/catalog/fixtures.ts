/** Small catalogs and bundles of an invented operator. */
import type { JsonObject } from '../../../lib/base/json';
import { toYaml } from '../../../lib/base/yaml/write';
import type { Manifest } from '../../../lib/kube/object/manifest';
import { openCatalog } from '../../../lib/sources/catalog/open';
import { scratch } from '../../support/files';
import { CATALOG_LABEL, pushImage } from '../../support/registry';

interface Release {
  replaces?: string;
  skips?: string[];
  skipRange?: string;
  channels?: string[];
  deprecated?: boolean;
  image?: string;
  properties?: object[];
}

/** The blobs of one package. Edges name versions; every release is in the channel `stable` unless it says otherwise. */
export function packageBlobs(name: string, releases: Record<string, Release>): JsonObject[] {
  const nameOf = (version?: string) => version && `${name}.v${version}`;
  const all = Object.entries(releases).map(([version, release]) => ({ version, channels: ['stable'], ...release }));
  const channels = [...new Set(all.flatMap((release) => release.channels))];
  const deprecated = all
    .filter((release) => release.deprecated)
    .map(({ version }) => ({
      reference: { schema: 'olm.bundle', name: nameOf(version) },
      message: 'It loses data.\n',
    }));
  return [
    { schema: 'olm.package', name, defaultChannel: channels[0] },
    ...channels.map((channel) => ({
      schema: 'olm.channel',
      package: name,
      name: channel,
      entries: all
        .filter((release) => release.channels.includes(channel))
        .map(({ version, replaces, skips, skipRange }) => ({
          name: nameOf(version),
          replaces: nameOf(replaces),
          skips: skips?.map(nameOf),
          skipRange,
        })),
    })),
    ...all.map(({ version, image, properties = [] }) => ({
      schema: 'olm.bundle',
      package: name,
      name: nameOf(version),
      image: image ?? `bundles.test/${name}:${version.replace('+', '_')}`,
      properties: [{ type: 'olm.package', value: { packageName: name, version } }, ...properties],
    })),
    ...(deprecated.length > 0 ? [{ schema: 'olm.deprecations', package: name, entries: deprecated }] : []),
  ];
}

export const jsonStream = (blobs: object[]) => blobs.map((blob) => `${JSON.stringify(blob, null, 2)}\n`).join('');
export const yamlStream = (blobs: object[]) => blobs.map((blob) => `---\n${toYaml(blob)}`).join('');

export function catalogOf(blobs: object[], priority = 0) {
  return openCatalog(scratch({ 'catalog.json': jsonStream(blobs) }), {}, priority);
}

/** A CRD and a CSV. From version 2 on, the operator may also read Secrets. */
export function widgetObjects(version: string): Manifest[] {
  const labels = { app: 'widget' };
  const rules = [{ apiGroups: ['example.com'], resources: ['widgets'], verbs: ['get', 'list', 'watch'] }];
  if (parseInt(version) >= 2) rules.push({ apiGroups: [''], resources: ['secrets'], verbs: ['get', 'list'] });
  const pod = {
    serviceAccountName: 'widget',
    containers: [{ name: 'manager', image: `example.com/widget:${version.replace('+', '_')}` }],
  };
  return [
    {
      apiVersion: 'apiextensions.k8s.io/v1',
      kind: 'CustomResourceDefinition',
      metadata: { name: 'widgets.example.com' },
      spec: {
        group: 'example.com',
        scope: 'Namespaced',
        names: { kind: 'Widget', plural: 'widgets' },
        versions: [{ name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object' } } }],
      },
    },
    {
      apiVersion: 'operators.coreos.com/v1alpha1',
      kind: 'ClusterServiceVersion',
      metadata: { name: `widget.v${version}` },
      spec: {
        version,
        displayName: 'Widget',
        installModes: [
          { type: 'AllNamespaces', supported: true },
          { type: 'OwnNamespace', supported: true },
        ],
        customresourcedefinitions: { owned: [{ name: 'widgets.example.com', kind: 'Widget', version: 'v1' }] },
        install: {
          strategy: 'deployment',
          spec: {
            permissions: [{ serviceAccountName: 'widget', rules }],
            deployments: [
              {
                name: 'widget',
                spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: pod } },
              },
            ],
          },
        },
      },
    },
  ];
}

export function widgetBundleFiles(version: string) {
  const [crd, csv] = widgetObjects(version);
  const annotations = {
    'mediatype.v1': 'registry+v1',
    'package.v1': 'widget',
    'channels.v1': 'stable',
    'manifests.v1': 'manifests/',
    'metadata.v1': 'metadata/',
  };
  const prefixed = Object.fromEntries(
    Object.entries(annotations).map(([key, value]) => [`operators.operatorframework.io.bundle.${key}`, value]),
  );
  return {
    'manifests/crd.yaml': toYaml(crd),
    'manifests/csv.yaml': toYaml(csv),
    'metadata/annotations.yaml': toYaml({ annotations: prefixed }),
  };
}

export function inlineProperties(objects: object[]) {
  return objects.map((object) => ({
    type: 'olm.bundle.object',
    value: { data: Buffer.from(JSON.stringify(object)).toString('base64') },
  }));
}

/** Pushes a bundle of each version, each replacing the one before, and a catalog of them. The catalog names the bundles at `seenAs`. */
export async function publish(host: string, versions: string[], seenAs = host) {
  const releases = Object.fromEntries(
    versions.map((version, index) => [
      version,
      { replaces: versions[index - 1], image: `${seenAs}/widget:${version}` },
    ]),
  );
  const bundles: Record<string, Awaited<ReturnType<typeof pushImage>>> = {};
  for (const version of versions) {
    bundles[version] = await pushImage(`${host}/widget:${version}`, [widgetBundleFiles(version)]);
  }
  await pushCatalog(host, packageBlobs('widget', releases));
  return bundles;
}

export function pushCatalog(host: string, blobs: object[]) {
  return pushImage(`${host}/catalog:latest`, [{ 'configs/widget/catalog.json': jsonStream(blobs) }], {
    labels: { [CATALOG_LABEL]: '/configs' },
  });
}

/** The blobs of a catalog that holds each version inline, each replacing the one before. */
export function inlineBlobs(versions: string[]) {
  const release = (version, index) => [
    version,
    { replaces: versions[index - 1], image: '', properties: inlineProperties(widgetObjects(version)) },
  ];
  return packageBlobs('widget', Object.fromEntries(versions.map(release)));
}
