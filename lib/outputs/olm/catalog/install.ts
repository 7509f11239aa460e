/** The objects that make OLM v0 or v1 install a release from its catalog. */
import { canonicalJson, clone, type JsonObject } from '../../../base/json';
import type { Warn } from '../../../diagnostics/warning';
import { aboutNamed } from '../../../kube/object/about';
import { isRequirement } from '../../../kube/object/bundle';
import type { Manifest } from '../../../kube/object/manifest';
import { fitName } from '../../../kube/object/names';
import type { BundleInputs } from '../bundle/bundle';
import { catalogRepository, type Release } from '../release';
import type { Listed } from '../size/budget';

/** The namespaces that come with an OperatorGroup, and whether that watches all namespaces. OLM fails every operator in a namespace with two. */
const GROUPS = new Map([
  ['openshift-operators', true],
  ['operators', true],
  ['olm', false],
  ['openshift-monitoring', false],
  ['openshift-operator-lifecycle-manager', false],
]);

export function catalogImage({ release }: BundleInputs, folder: string): string {
  return `${catalogRepository(release, folder)}:latest`;
}

function namespaceOf({ contents: { home } }: BundleInputs): Manifest[] {
  return home && !GROUPS.has(home.metadata.name) ? [home] : [];
}

/** The namespaces to watch: those that were built for, where the bundle claims that mode. Undefined stands for all. */
function targetsOf({
  contents: {
    modes,
    rendering: { namespace, watchNamespaces },
  },
}: BundleInputs): readonly string[] | undefined {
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

function channelOf({ release: { channels, defaultChannel } }: BundleInputs): string {
  return channels.includes(defaultChannel) ? defaultChannel : channels[0]!;
}

export function installForV0(inputs: BundleInputs, warn: Warn): Manifest[] {
  const {
    release,
    listing,
    contents: {
      rendering: { name, namespace },
    },
  } = inputs;
  const source = fitName(`${release.package}-catalog`, 50);
  const object = (version: string, kind: string, objectName: string, spec: JsonObject): Manifest =>
    clone({ apiVersion: `operators.coreos.com/${version}`, kind, metadata: { name: objectName, namespace }, spec });
  // OpenShift's own namespace for operators is the one whose OperatorGroup is sure to exist.
  if (GROUPS.has(namespace) && (namespace !== 'openshift-operators' || targetsOf(inputs))) {
    warn({
      id: 'olm-operator-group-exists',
      ...aboutNamed('Namespace', namespace),
      cause: `this namespace usually has an OperatorGroup${GROUPS.get(namespace) ? ' that watches all namespaces' : ''}, so olm/install/v0.k8s.yaml has none, and the existing one decides what the operator watches`,
      remedy: "check that it exists and suits the bundle's install modes, or choose another 'namespace'",
    });
  }
  return [
    ...namespaceOf(inputs),
    object('v1alpha1', 'CatalogSource', source, {
      sourceType: 'grpc',
      image: catalogImage(inputs, 'catalog'),
      displayName: listing.spec.displayName,
      grpcPodConfig: { securityContextConfig: 'restricted' },
      updateStrategy: { registryPoll: { interval: '30m' } },
    }),
    // A namespace may have one OperatorGroup, so two operators that share one must give it the same name.
    ...(GROUPS.has(namespace)
      ? []
      : [object('v1', 'OperatorGroup', namespace, { targetNamespaces: targetsOf(inputs) })]),
    object('v1alpha1', 'Subscription', name, {
      name: release.package,
      channel: channelOf(inputs),
      source,
      sourceNamespace: namespace,
      installPlanApproval: 'Automatic',
    }),
  ];
}

/** Why OLM v1 would refuse the release, if it would. */
export function obstacleToV1(inputs: BundleInputs, [controller, ...shards]: readonly Listed[]): string | undefined {
  if (inputs.contents.apiServices.length > 0) return 'it owns APIServices';
  const needs = controller!.properties.filter(isRequirement);
  if (needs.length > shards.length) return 'it depends on other packages or APIs';
  if (targetsOf(inputs)) return 'it does not watch all namespaces';
  if (!/^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/.test(channelOf(inputs))) {
    return `the name of the channel '${channelOf(inputs)}' is not a DNS subdomain`;
  }
  const mountsLongName = /"[\w-]{51,}-service-cert"/.test(canonicalJson(inputs.contents.deployments));
  return mountsLongName ? "it mounts OLM's certificate Secret by a name that OLM v1 shortens" : undefined;
}

/** The account that operator-controller installs with, up to v1.10. Later versions accept the field and ignore it. */
export function installerOf(release: Release): string {
  return fitName(`${release.package}-installer`);
}

/** One ClusterExtension for each package, since OLM v1 installs no dependency. */
export function installForV1(inputs: BundleInputs, bundles: readonly Listed[], catalogFolder: string): Manifest[] {
  const {
    release,
    contents: {
      rendering: { name, namespace },
    },
  } = inputs;
  const [catalog, installer] = [fitName(`${release.package}-catalog`), installerOf(release)];
  const object = (kind: string, objectName: string, spec: JsonObject): Manifest =>
    clone({ apiVersion: 'olm.operatorframework.io/v1', kind, metadata: { name: objectName }, spec });
  const extension = (packageName: string): Manifest => {
    const selector = { matchLabels: { 'olm.operatorframework.io/metadata.name': catalog } };
    // Nothing else keeps a controller and its shards at one version.
    const version = bundles.length > 1 ? release.version.text : undefined;
    const isController = packageName === release.package;
    return object('ClusterExtension', isController ? name : packageName, {
      namespace,
      serviceAccount: { name: installer },
      source: { sourceType: 'Catalog', catalog: { packageName, channels: [channelOf(inputs)], version, selector } },
    });
  };
  const packages = bundles.map(({ bundle }) => bundle.package);
  return [
    ...namespaceOf(inputs),
    object('ClusterCatalog', catalog, {
      source: { type: 'Image', image: { ref: catalogImage(inputs, catalogFolder), pollIntervalMinutes: 30 } },
    }),
    ...[...packages.slice(1), release.package].map(extension),
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: installer, namespace } },
  ];
}
