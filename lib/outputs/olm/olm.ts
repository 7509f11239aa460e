/** From an operator to its bundles, its catalog and the objects that install it. */
import { OpsynthError } from '../../base/errors';
import type { JsonObject } from '../../base/json';
import type { Reporter } from '../../diagnostics/report';
import type { Warn } from '../../diagnostics/warning';
import { clientConfigsOf, isCrd, isKind, nameOf, type Manifest } from '../../kube/manifest';
import { Resources } from '../../kube/resources';
import type { Operator } from '../../operator/operator';
import type { Rendering } from '../../operator/rendering';
import { hasInjectedCa } from '../../operator/stages/certificates';
import { manifestFile, type Files } from '../output';
import { CrdFiles, folderOf, kindOf, type Bundle, type Material } from './bundle/bundle';
import { contentsOf, type Contents } from './bundle/contents';
import { examplesOf } from './bundle/examples';
import { listingOf, type Icon } from './bundle/listing';
import { relatedImagesOf } from './bundle/related-images';
import { Views } from './bundle/views';
import { catalogBlobs, catalogFiles, defaultChannelOf, listedOf, withoutShardRequirements } from './catalog/catalog';
import { edgesOf, entryIn } from './catalog/channels';
import { checkClashes, checkEdges } from './catalog/generations';
import { History, type Entry } from './catalog/history';
import { installForV0, installForV1, obstacleToV1 } from './catalog/install';
import { detailsOf, readmeOf } from './guide';
import type { OlmOptions } from './options';
import { releaseOf } from './release';
import { checkBudget, installPlanSize, OBJECT_LIMIT, SAFE, type Listed } from './size/budget';
import { bundlesOf, conversionsFit, earlierOwners, warnOfMoves } from './size/shards';

/** What the options name, loaded. */
interface OlmInputs {
  /** The blobs of the previous catalog. */
  readonly previous?: readonly JsonObject[];
  readonly icon?: Icon;
  readonly baseCsv?: JsonObject;
  readonly examples?: readonly JsonObject[];
}

const TOO_LARGE = "its server also converts CRDs that do not fit in the operator's bundle";

export function olmFiles(operator: Operator, options: OlmOptions, inputs: OlmInputs, reporter: Reporter): Files {
  const { warn, detail, relay } = reporter;
  const combined = operator.render();
  const history = new History(inputs.previous ?? []);
  const release = releaseOf(combined, options, history, warn);
  if (inputs.previous && history.bundlesOf(release.package).length === 0) {
    const cause = `this catalog has no release of ${release.package}, so no existing install will upgrade to this one`;
    const remedy = "unless this is the first release, check the path and 'outputs.olm.package'";
    warn({ id: 'olm-no-previous-release', place: 'outputs.olm.previous', cause, remedy });
  }
  const edges = edgesOf(release, options, combined.bundle, history);
  const entry = (channel: string, packageName: string): Entry => entryIn(channel, packageName, release, edges, history);
  const contents = contentsFor(operator, combined, options);
  const listing = listingOf(release.package, combined, options, inputs, warn);
  let material: Material = {
    release,
    contents,
    listing,
    examples: examplesOf(contents, inputs.examples, listing.published, warn),
    relatedImages: relatedImagesOf(combined, options),
    entryOf: (packageName) => entry(release.channels[0]!, packageName),
    crdFiles: new CrdFiles(combined),
  };
  const owners = earlierOwners(material, history, options.moveCrds);
  if (!conversionsFit(material, owners)) {
    material = { ...material, contents: withOutsideConversion(operator, combined, options, reporter) };
  }
  const bundles = listedAll(bundlesOf(material, owners), material, warn);
  const budget = checkBudget(bundles, warn);
  warnOfMoves(
    bundles.map(({ bundle }) => bundle),
    earlierOwners(material, history),
    warn,
  );

  const objects = installedNames(material.contents);
  const claims = {
    kinds: new Set(contents.crds.map(kindOf)),
    objects,
    packages: new Set([...owners.values(), ...bundles.map(({ bundle }) => bundle.package)]),
  };
  checkEdges(
    release,
    new Map(release.channels.map((channel) => [channel, entry(channel, release.package)])),
    claims,
    options,
    history,
  );
  checkClashes(release, claims, history);
  const blobs = catalogBlobs({ material, bundles, entryIn: entry, objects }, history);
  const untied = withoutShardRequirements(blobs);
  const obstacle = obstacleToV1(material, bundles);
  const { extras, warnings } = material.contents;
  const files: [string, string][] = [
    ...bundles.flatMap(({ bundle }) =>
      folderOf(bundle, material, defaultChannelOf(bundle.package, release, history)).map(
        ([path, text]): [string, string] => [`bundles/${bundle.package}/${path}`, text],
      ),
    ),
    ...catalogFiles('catalog', blobs),
    ...(untied ? catalogFiles('catalog-v1', untied) : []),
    ['install/v0.k8s.yaml', manifestFile(installForV0(material))],
  ];
  if (!obstacle) {
    files.push([
      'install/v1.k8s.yaml',
      manifestFile(installForV1(material, bundles, untied ? 'catalog-v1' : 'catalog')),
    ]);
  }
  if (extras.length > 0) files.push(['extras.k8s.yaml', manifestFile(extras)]);

  relay(warnings);
  if (obstacle) {
    warn({
      id: 'olm-v1-unsupported',
      place: `package ${release.package}`,
      cause: `OLM v1 cannot install this package, because ${obstacle}`,
      remedy: 'use OLM v0, the YAML or the chart',
    });
  }
  const catalogs = ['catalog', ...(untied ? ['catalog-v1'] : [])];
  const guide = { material, bundles, catalogs, budget, obstacleToV1: obstacle, hasPrevious: Boolean(inputs.previous) };
  detailsOf(guide).forEach(detail);
  files.push(['README.md', readmeOf(guide)]);
  return new Map(files.map(([path, text]) => [`olm/${path}`, text]));
}

/**
 * A source bundle leaves its certificates to OLM and OpenShift. Asking for OpenShift's keeps its annotations and adds no object,
 * which is right unless a webhook stays outside OLM.
 */
function contentsFor(
  operator: Operator,
  { bundle, options: { certificates } }: Rendering,
  options: OlmOptions,
): Contents {
  const published = bundle && !certificates ? contentsOf(new Views(operator, 'openshift'), options) : undefined;
  return published && !published.ownCertificates ? published : contentsOf(new Views(operator), options);
}

/** OLM converts a CRD only for the bundle that owns it. Across shards, each CRD names the Service itself, and its CA is injected. */
function withOutsideConversion(
  operator: Operator,
  combined: Rendering,
  options: OlmOptions,
  { warn, relay }: Reporter,
): Contents {
  const cause = 'the CRDs with conversion webhooks do not fit in the bundle that runs the webhook server';
  if (options.webhooks === 'olm') {
    throw new OpsynthError(
      'outputs.olm.webhooks',
      cause,
      "remove the key, or shrink them with 'crds.descriptions: false' or 'crds.include'",
    );
  }
  const converted = combined.objects.filter((object) => isCrd(object) && clientConfigsOf(object).length > 0);
  const provider = combined.options.certificates ?? (converted.every(hasInjectedCa) ? undefined : 'cert-manager');
  const views = new Views(operator, provider);
  relay(views.built.warnings);
  warn({
    id: 'olm-conversion-outside-bundle',
    place: 'outputs.olm',
    cause: `${cause}, so OLM does not issue its certificate, and the CRDs name its Service in '${combined.namespace}' directly`,
    remedy:
      "install in that namespace and apply olm/extras.k8s.yaml, or shrink them with 'crds.descriptions: false' or 'crds.include'",
  });
  return contentsOf(views, options, TOO_LARGE);
}

/** Each step of an InstallPlan repeats its bundle's list of APIs, so that list is the first thing to go when the plan is too large. */
function listedAll(bundles: readonly Bundle[], { release }: Material, warn: Warn): Listed[] {
  const whole = bundles.map((bundle) => listedOf(bundle, release, true));
  const size = installPlanSize(whole);
  if (size <= OBJECT_LIMIT * SAFE) return whole;
  warn({
    id: 'olm-apis-not-listed',
    place: `package ${release.package}`,
    cause: `the catalog does not list this package's APIs, because with them its InstallPlan would take ${Math.ceil(size / 1024)} of the ${OBJECT_LIMIT / 1024} KiB that etcd stores`,
    remedy: "let other operators depend on it by package, and publish this catalog and not one from 'opm render'",
  });
  return bundles.map((bundle) => listedOf(bundle, release, false));
}

/** The objects that have the same name in every install, by which two operators could collide. */
function installedNames({ rendering, deployments, carried, extras }: Contents): string[] {
  const resources = new Resources(rendering.objects);
  const placed = (object: Manifest): string =>
    nameOf({
      ...object,
      metadata: {
        name: object.metadata.name,
        namespace: resources.isNamespaced(object) ? rendering.namespace : undefined,
      },
    });
  const running = deployments.map(({ name }) => `Deployment/${rendering.namespace}/${String(name)}`);
  return [
    ...running,
    ...carried.map(placed),
    ...extras.filter((object) => !isKind(object, 'Namespace')).map(nameOf),
  ].sort();
}
