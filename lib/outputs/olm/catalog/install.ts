/** The objects that make OLM v0 or v1 install a release from its catalog. */
import { clone, type JsonObject } from '../../../base/json';
import type { Manifest } from '../../../kube/manifest';
import { fitName } from '../../../kube/names';
import type { Material } from '../bundle/bundle';
import type { Listed } from '../size/budget';

export function catalogImage({ release }: Material, folder: string): string {
  return `${release.repository}/${release.package}-${folder}:latest`;
}

function namespaceOf({ contents: { home } }: Material): Manifest[] {
  return home ? [home] : [];
}

/** The namespaces to watch: those that were built for, where the bundle claims that mode. Undefined stands for all. */
function targetsOf({
  contents: {
    modes,
    rendering: { namespace, watchNamespaces },
  },
}: Material): readonly string[] | undefined {
  const wanted =
    watchNamespaces.length > 1
      ? 'MultiNamespace'
      : watchNamespaces[0] === namespace
        ? 'OwnNamespace'
        : 'SingleNamespace';
  if (watchNamespaces.length > 0 && modes.includes(wanted)) return watchNamespaces;
  if (modes.includes('AllNamespaces')) return undefined;
  if (modes.includes('OwnNamespace')) return [namespace];
  return modes.includes('SingleNamespace') ? ['default'] : ['default', 'kube-public'];
}

function channelOf({ release: { channels, defaultChannel } }: Material): string {
  return channels.includes(defaultChannel) ? defaultChannel : channels[0]!;
}

export function installForV0(material: Material): Manifest[] {
  const {
    release,
    listing,
    contents: {
      rendering: { name, namespace },
    },
  } = material;
  const source = fitName(`${release.package}-catalog`, 50);
  const object = (version: string, kind: string, objectName: string, spec: JsonObject): Manifest =>
    clone({ apiVersion: `operators.coreos.com/${version}`, kind, metadata: { name: objectName, namespace }, spec });
  return [
    ...namespaceOf(material),
    object('v1alpha1', 'CatalogSource', source, {
      sourceType: 'grpc',
      image: catalogImage(material, 'catalog'),
      displayName: listing.spec.displayName,
      grpcPodConfig: { securityContextConfig: 'restricted' },
      updateStrategy: { registryPoll: { interval: '30m' } },
    }),
    // A namespace may have one OperatorGroup, so two operators that share one must give it the same name.
    object('v1', 'OperatorGroup', namespace, { targetNamespaces: targetsOf(material) }),
    object('v1alpha1', 'Subscription', name, {
      name: release.package,
      channel: channelOf(material),
      source,
      sourceNamespace: namespace,
      installPlanApproval: 'Automatic',
    }),
  ];
}

/** Why OLM v1 would refuse the release, if it would. */
export function obstacleToV1(material: Material, [controller, ...shards]: readonly Listed[]): string | undefined {
  if (material.contents.apiServices.length > 0) return 'it owns APIServices';
  const needs = controller!.properties.filter(({ type }) => /\.required$|^olm\.constraint$/.test(String(type)));
  if (needs.length > shards.length) return 'it depends on other packages or APIs';
  return (targetsOf(material)?.length ?? 0) > 1 ? 'it watches several namespaces' : undefined;
}

/** One ClusterExtension for each package, since OLM v1 installs no dependency. */
export function installForV1(material: Material, bundles: readonly Listed[], catalogFolder: string): Manifest[] {
  const {
    release,
    contents: {
      rendering: { name, namespace },
    },
  } = material;
  const catalog = fitName(`${release.package}-catalog`);
  const watchNamespace = targetsOf(material)?.[0];
  const object = (kind: string, objectName: string, spec: JsonObject): Manifest =>
    clone({ apiVersion: 'olm.operatorframework.io/v1', kind, metadata: { name: objectName }, spec });
  const extension = (packageName: string): Manifest => {
    const selector = { matchLabels: { 'olm.operatorframework.io/metadata.name': catalog } };
    // Nothing else keeps a controller and its shards at one version.
    const version = bundles.length > 1 ? release.version.text : undefined;
    const isController = packageName === release.package;
    return object('ClusterExtension', isController ? name : packageName, {
      namespace,
      source: { sourceType: 'Catalog', catalog: { packageName, channels: [channelOf(material)], version, selector } },
      config: isController && watchNamespace ? { configType: 'Inline', inline: { watchNamespace } } : undefined,
    });
  };
  const packages = bundles.map(({ bundle }) => bundle.package);
  return [
    ...namespaceOf(material),
    object('ClusterCatalog', catalog, {
      source: { type: 'Image', image: { ref: catalogImage(material, catalogFolder), pollIntervalMinutes: 30 } },
    }),
    ...[...packages.slice(1), release.package].map(extension),
  ];
}
