/** From an operator to its bundles, its catalog and the objects that install it. */
import { atOption, OpsynthError } from '../../base/errors';
import { objectAt, type JsonObject } from '../../base/json';
import type { Reporter } from '../../diagnostics/report';
import type { Warn } from '../../diagnostics/warning';
import { clientConfigsOf, isCrd, isKind, nameOf, type Manifest } from '../../kube/object/manifest';
import { crdGroupKind } from '../../kube/ordering/needs';
import { Resources } from '../../kube/schema/resources';
import type { Renderable, Rendering } from '../../operator/pipeline/rendering';
import { hasInjectedCa } from '../../operator/stages/certificates';
import { manifestFile, type Files } from '../output';
import { warnOfDroppedFields } from './bundle/base';
import { bundleFolder, CrdFiles, makeBundleAnnotations, type BuiltBundle, type BundleInputs } from './bundle/bundle';
import { contentsOf, type BundleContents } from './bundle/contents';
import { readCreatedAt } from './bundle/created-at';
import type { BundleOptions } from './bundle/draft';
import { chooseExamples } from './bundle/examples';
import { listingOf, type Icon } from './bundle/listing';
import { collectRelatedImages } from './bundle/related-images';
import { Views } from './bundle/views';
import {
  catalogDockerfile,
  catalogFolderFiles,
  defaultChannelOf,
  listedOf,
  makeCatalogBlobs,
  withoutShardRequirements,
} from './catalog/catalog';
import { chooseEdges, makeChannelEntry } from './catalog/channels';
import { checkClashes, checkEdges } from './catalog/generations';
import { csvMetadata, History, installModesOf, type ChannelEntry } from './catalog/history';
import { installForV0, installForV1, obstacleToV1 } from './catalog/install';
import { objectsIn } from './catalog/outline';
import { blobsOf, checkUnchanged, isOfRelease, type Published } from './catalog/published';
import { findUpgraded, managedIn, upgradesFromBackport, upgradesOf, type OlmUpgrade } from './catalog/upgrades';
import { detailsOf, olmReadme } from './guide';
import { checkForHub, hubFiles } from './hub/hub';
import type { OlmOptions } from './options';
import { parseCatalogBase, parseImageRepository, planRelease, type ReleaseJob } from './release';
import { checkBudget, installPlanSize, OBJECT_LIMIT, SAFE, type Listed } from './size/budget';
import { bundlesOf, conversionsFit, findEarlierOwners, warnOfMoves } from './size/shards';

/** What is published already: the blobs of a catalog, or bundles that were kept as folders. */
export interface Previous {
  readonly blobs?: readonly JsonObject[];
  readonly folders?: readonly Published[];
  /** Some of the bundles that the blobs name. */
  readonly pulled?: readonly Published[];
}

/** The contents of the files and catalogs that `outputs.olm` names. */
interface OlmInputs {
  readonly previous?: Previous;
  readonly icon?: Icon;
  readonly baseCsv?: JsonObject;
  readonly examples?: readonly JsonObject[];
  /** The content of SOURCE_DATE_EPOCH. */
  readonly epoch?: string;
  readonly job?: ReleaseJob;
}

/** A release whose bundles are made, and fit what was published before. */
interface Built {
  readonly inputs: BundleInputs;
  readonly bundles: readonly Listed[];
  readonly history: History;
  readonly budget: readonly string[];
  readonly entryIn: (channel: string, packageName: string) => ChannelEntry;
  readonly upgrades: readonly OlmUpgrade[];
}

const TOO_LARGE = "its server also converts CRDs that do not fit in the operator's bundle";

/** `upgrades` are the edges that the release adds, for the caller to review. */
export function olmFiles(
  operator: Renderable,
  options: OlmOptions,
  loaded: OlmInputs,
  reporter: Reporter,
): { files: Files; upgrades: readonly OlmUpgrade[] } {
  const { warn, detail, relay } = reporter;
  const built = build(operator, options, loaded, reporter);
  const { inputs, bundles, history, budget, upgrades } = built;
  const { release, contents } = inputs;
  const hasCatalog = options.imageRepository !== undefined;
  // OperatorHub builds its own images and catalog.
  if (!hasCatalog && !options.operatorHub) {
    warn({
      id: 'olm-repository-unset',
      ...atOption('outputs', 'olm', 'imageRepository'),
      cause: 'this is not set, so the bundles are written with no catalog to install them from',
      remedy: 'set it to the repository that you will push the images to',
    });
  }
  const catalog = catalogOf(built, options, loaded, hasCatalog ? warn : () => {});
  const files = hasCatalog ? catalog.files : [];
  for (const { bundle } of bundles) {
    const folder = bundleFolder(bundle, inputs, defaultChannelOf(bundle.package, release, history));
    files.push(...folder.map(([path, text]): [string, string] => [`bundles/${bundle.package}/${path}`, text]));
    const isFirst = history.bundlesOf(bundle.package).every(({ version }) => version?.text === release.version.text);
    if (options.operatorHub) {
      files.push(...hubFiles(bundle.package, release.version.text, folder, options.operatorHub, isFirst));
    }
  }
  if (contents.extras.length > 0) files.push(['extras.k8s.yaml', manifestFile(contents.extras)]);
  relay(contents.warnings);
  const guide = {
    inputs,
    bundles,
    budget,
    ...catalog,
    catalogs: hasCatalog ? catalog.catalogs : [],
    hasPrevious: Boolean(loaded.previous),
  };
  detailsOf(guide).forEach(detail);
  files.push(['README.md', olmReadme(guide)]);
  return { files: new Map(files.map(([path, text]) => [`olm/${path}`, text])), upgrades };
}

function build(operator: Renderable, options: OlmOptions, loaded: OlmInputs, reporter: Reporter): Built {
  const { warn } = reporter;
  const { previous, baseCsv, epoch, job = {} } = loaded;
  const combined = operator.render();
  const historyOf = (folders: readonly Published[]): History =>
    new History(previous?.blobs ?? blobsOf(folders, parseImageRepository(options)));
  const whole = historyOf(previous?.folders ?? []);
  const release = planRelease(combined, options, whole, job, warn);
  // A folder of this very version is made again and compared, since it has no record to compare with.
  const same = previous?.folders?.filter((one) => isOfRelease(release, one)) ?? [];
  const history = same.length > 0 ? historyOf(previous!.folders!.filter((one) => !same.includes(one))) : whole;
  const released = whole.bundlesOf(release.package).find(({ version }) => version?.text === release.version.text);
  if (previous && whole.bundlesOf(release.package).length === 0) {
    const cause = `there is no release of ${release.package} here, so no existing install will upgrade to this one`;
    const remedy = "unless this is the first release, check the path and 'outputs.olm.package'";
    warn({ id: 'olm-no-previous-release', ...atOption('outputs', 'olm', 'previous'), cause, remedy });
  }
  const edges = chooseEdges(release, options, combined.bundle, baseCsv, history);
  const entry = (channel: string, packageName: string): ChannelEntry =>
    makeChannelEntry(channel, packageName, release, edges, history);
  const current = released ?? whole.bundlesOf(release.package).at(-1);
  const published = previous?.folders ?? previous?.pulled ?? [];
  const managed = managedIn(current, published);
  const holdsPolicies = !options.operatorHub && (managed.networkPolicies || combined.bundle !== undefined);
  const bundleOptions: BundleOptions = {
    ...options,
    networkPolicies: options.networkPolicies ?? (holdsPolicies ? 'bundle' : 'extras'),
    keepsWebhooks: options.webhooks === 'olm' || options.operatorHub !== undefined || managed.webhooks,
    releasedModes: current ? installModesOf(current) : [],
  };
  const contents = contentsFor(operator, combined, bundleOptions);
  const createdAt = readCreatedAt(options, {
    epoch,
    baseCsv,
    released: released && (objectAt(csvMetadata(released), 'annotations') ?? {}),
  });
  const listing = listingOf(release.package, combined, options, { ...loaded, createdAt }, warn);
  let inputs: BundleInputs = {
    release,
    contents,
    listing,
    examples: chooseExamples(contents, loaded.examples, listing.published, warn),
    relatedImages: collectRelatedImages(combined, options, baseCsv),
    entryOf: (packageName) => entry(release.channels[0]!, packageName),
    crdFiles: new CrdFiles(),
    annotations: makeBundleAnnotations(combined, options.bundleAnnotations),
    isForHub: options.operatorHub !== undefined,
  };
  const owners = findEarlierOwners(inputs, whole, options.moveCrds);
  if (!conversionsFit(inputs, owners)) {
    inputs = { ...inputs, contents: withOutsideConversion(operator, combined, bundleOptions, reporter) };
  }
  const bundles = bundlesOf(inputs, owners);
  const listed = listedAll(bundles, inputs, warn);
  const budget = checkBudget(listed, warn);
  warnOfMoves(bundles, findEarlierOwners(inputs, whole), Boolean(previous), warn);
  if (baseCsv) {
    warnOfDroppedFields(baseCsv, Boolean(loaded.examples) && options.examples === undefined, bundles, options, warn);
  }

  const entries = new Map(release.channels.map((channel) => [channel, entry(channel, release.package)]));
  const claims = {
    kinds: new Set(contents.crds.map(crdGroupKind)),
    objects: installedNames(inputs.contents),
    packages: new Set([...owners.values(), ...bundles.map((bundle) => bundle.package)]),
    modes: inputs.contents.modes,
  };
  checkEdges(release, entries, claims, options, history);
  checkClashes(release, claims, history);
  checkUnchanged(same, bundles);
  const upgraded = findUpgraded(release, [...entries.values()], claims, history, warn);
  const objects = objectsIn(bundles);
  const upgrades = [
    ...upgradesOf(upgraded, objects, published, warn),
    ...upgradesFromBackport(release, objects, history, published),
  ];
  if (options.operatorHub) {
    checkForHub({ inputs, bundles, entries, history: previous && history, published: previous?.folders }, warn);
  }
  return { inputs, bundles: listed, history, budget, entryIn: entry, upgrades };
}

/** The catalog, and the objects that install from it. */
function catalogOf(
  built: Built,
  options: OlmOptions,
  { previous }: OlmInputs,
  warn: Warn,
): { files: [string, string][]; catalogs: string[]; obstacleToV1?: string } {
  const { inputs, bundles, history } = built;
  const { release, contents } = inputs;
  const blobs = makeCatalogBlobs({ ...built, objects: installedNames(contents) }, history);
  const untied = withoutShardRequirements(blobs);
  const catalogs = ['catalog', ...(untied ? ['catalog-v1'] : [])];
  const files: [string, string][] = [
    ...catalogFolderFiles('catalog', blobs),
    ...(untied ? catalogFolderFiles('catalog-v1', untied) : []),
    ...catalogs.map((folder) => catalogDockerfile(folder, parseCatalogBase(options))),
    ['install/v0.k8s.yaml', manifestFile(installForV0(inputs, warn))],
  ];
  const obstacle = obstacleToV1(inputs, bundles);
  if (obstacle) {
    const cause = `OLM v1 cannot install this package, because ${obstacle}`;
    warn({
      id: 'olm-v1-unsupported',
      place: `package ${release.package}`,
      cause,
      remedy: 'use OLM v0, the YAML or the chart',
    });
  } else files.push(['install/v1.k8s.yaml', manifestFile(installForV1(inputs, bundles, catalogs.at(-1)!))]);
  const latest = previous?.folders && history.bundlesOf(release.package).at(-1);
  if (latest) {
    warn({
      id: 'olm-previous-images-assumed',
      ...atOption('outputs', 'olm', 'previous'),
      cause: `a bundle's folder does not say where its image is, so the catalog expects each beside this release's, as in ${String(latest.blob.image)}`,
      remedy: "let 'opsynth push' upload the earlier bundles there, or name the published catalog instead",
    });
  }
  return { files, catalogs, obstacleToV1: obstacle };
}

/**
 * A source bundle leaves its certificates to OLM and OpenShift. Asking for OpenShift's keeps its annotations and adds no object,
 * which is right unless a webhook stays outside OLM.
 */
function contentsFor(
  operator: Renderable,
  { bundle, options: { certificates } }: Rendering,
  options: BundleOptions,
): BundleContents {
  const published = bundle && !certificates ? contentsOf(new Views(operator, 'openshift'), options) : undefined;
  return published && !published.ownCertificates ? published : contentsOf(new Views(operator), options);
}

/** OLM converts a CRD only for the bundle that owns it. Across shards, each CRD names the Service itself, and its CA is injected. */
function withOutsideConversion(
  operator: Renderable,
  combined: Rendering,
  options: BundleOptions,
  { warn, relay }: Reporter,
): BundleContents {
  const cause = 'the CRDs with conversion webhooks do not fit in the bundle that runs the webhook server';
  if (options.webhooks === 'olm') {
    throw new OpsynthError(
      atOption('outputs', 'olm', 'webhooks'),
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
    ...atOption('outputs', 'olm'),
    cause: `${cause}, so OLM does not issue its certificate, and the CRDs name its Service in '${combined.namespace}' directly`,
    remedy:
      "install in that namespace and apply olm/extras.k8s.yaml, or shrink them with 'crds.descriptions: false' or 'crds.include'",
  });
  return contentsOf(views, options, TOO_LARGE);
}

/** Each step of an InstallPlan repeats its bundle's list of APIs, so that list is the first thing to go when the plan is too large. */
function listedAll(bundles: readonly BuiltBundle[], { release }: BundleInputs, warn: Warn): Listed[] {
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
function installedNames({ rendering, deployments, carried, extras }: BundleContents): string[] {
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
