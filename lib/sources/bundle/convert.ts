/** Turns a bundle into the objects that OLM would install for all namespaces. Scope and certificates are `Operator`'s work. */
import { OpsynthError } from '../../base/errors';
import {
  at,
  canonicalJson,
  clone,
  ensureObject,
  objectAt,
  objectsAt,
  stringAt,
  unique,
  type JsonObject,
} from '../../base/json';
import { listed } from '../../base/words';
import type { Warn, Warning } from '../../diagnostics/warning';
import { BUNDLE_ANNOTATION, SUGGESTED_NAMESPACE } from '../../kube/object/bundle';
import {
  annotationOf,
  edited,
  identityOf,
  isCrd,
  isKind,
  originOf,
  placeOf,
  withOrigin,
  type Manifest,
} from '../../kube/object/manifest';
import { fitName, isDnsLabel, toDnsLabel } from '../../kube/object/names';
import { asManifest, withoutRepeats } from '../../kube/object/read';
import { AUTH_READER } from '../../kube/rbac/built-in';
import {
  isBinding,
  newBinding,
  newRole,
  readRules,
  roleRefOf,
  subjectsOf,
  type PolicyRule,
} from '../../kube/rbac/rules';
import { referencesOf, Targets } from '../../kube/references/references';
import { Resources } from '../../kube/schema/resources';
import { serviceAccountOf } from '../../kube/workloads/pods';
import type { InstallMode } from '../../operator/construct/props';
import { READ_NAMESPACES, userRolesOfCsv } from '../../operator/pipeline/user-roles';
import { moveNamespace } from '../../operator/stages/namespace/move';
import { TARGET_NAMESPACES } from '../../operator/stages/scope/watch';
import type { LoadedSource } from '../source';
import { warnOfNeeds } from './needs';
import type { BundleContent } from './read';
import { withServers } from './servers';
import { asOlmCreates, lastOfEach, withoutSamples, withoutUnknownFields } from './typed';

export function convertBundle(given: BundleContent): LoadedSource {
  const warnings: Warning[] = [...(given.warnings ?? [])];
  const warn: Warn = (problem) => void warnings.push(problem);
  const content = { ...given, objects: withoutSamples(given.objects).map(asOlmCreates) };
  const { annotations = {}, dependencies = [], properties = [] } = content;
  const csv = onlyCsv(content);
  const packageName =
    content.package ??
    stringAt(annotations, `${BUNDLE_ANNOTATION}package.v1`) ??
    csv.metadata.name.replace(/\.v?\d.*$/, '');
  const name = toDnsLabel(packageName) || 'operator';
  const suggested = annotationOf(csv, SUGGESTED_NAMESPACE) ?? '';
  const namespace = isDnsLabel(suggested) ? suggested : fitName(`${name}-system`);
  const resources = new Resources(content.objects);

  const known = (object: Manifest): Manifest => withoutUnknownFields(object, warn);
  const others = content.objects.filter((object) => !isKind(object, 'ClusterServiceVersion'));
  const shipped = lastOfEach(
    others.map((object) => known(placed(object, namespace, resources))),
    warn,
  );
  const deployments = deploymentsOf(csv, namespace, properties).map(known);
  const permissions = grantsOf(csv, 'permissions', name, namespace);
  const granted = [...permissions, ...grantsOf(csv, 'clusterPermissions', name, namespace)].map(known);
  const accounts = unique([
    ...granted
      .filter(isBinding)
      .flatMap(subjectsOf)
      .map((subject) => subject.name),
    ...deployments.flatMap((one) => serviceAccountOf(one) ?? []),
  ])
    .filter((account) => account !== 'default')
    .map((account): Manifest => ({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: account, namespace } }));
  const present = new Set(shipped.map(identityOf));
  const [newAccounts = [], userRoles = []] = [accounts, userRolesOfCsv(csv)].map((made) =>
    made.filter((object) => !present.has(identityOf(object))),
  );
  const installed = withServers([...shipped, ...deployments, ...granted, ...newAccounts, ...userRoles], csv, namespace);
  const objects = withoutRepeats(gathered(installed, namespace, resources)).map((object) =>
    withOrigin(object, originOf(object) ?? originOf(csv)),
  );

  const installModes = objectsAt(csv, 'spec', 'installModes')
    .filter(({ supported }) => supported === true)
    .map(({ type }) => type as InstallMode);
  if (installModes.length === 0) {
    warn({
      id: 'bundle-no-install-mode',
      place: placeOf(csv),
      cause: 'the bundle marks no install mode as supported, so the operator is set to watch only its own namespace',
      remedy: "set 'scope' to choose",
    });
  }
  warnOfNeeds(csv, content, new Set(objects.filter(isCrd).map(({ metadata }) => metadata.name)), warn);
  const version = String(at(csv, 'spec', 'version') ?? /\.v?(\d.*)$/.exec(csv.metadata.name)?.[1] ?? '0.0.0');
  const bundle = {
    package: packageName,
    name: csv.metadata.name,
    version,
    reference: content.reference,
    installModes: installModes.length > 0 ? installModes : (['OwnNamespace'] as const),
    permissionRoles: permissions.filter((object) => !isBinding(object)).map(({ metadata }) => metadata.name),
    userRoles: unique(userRoles.map(({ metadata }) => metadata.name)),
    listing: clone({ ...csv, spec: { ...objectAt(csv, 'spec'), install: undefined, webhookdefinitions: undefined } }),
    annotations,
    dependencies,
    properties,
  };
  return { name, version, objects, warnings, sourceInfo: { namespace, bundle } };
}

function onlyCsv({ objects, place }: BundleContent): Manifest {
  const [csv, ...others] = withoutRepeats(objects.filter((object) => isKind(object, 'ClusterServiceVersion')));
  if (!csv) throw new OpsynthError(place, 'the bundle has no ClusterServiceVersion', 'add it to the manifests folder');
  if (others.length > 0) {
    throw new OpsynthError(
      place,
      `there are several ClusterServiceVersions: ${listed([csv, ...others].map(placeOf), 4)}`,
      "name one version's folder as the source",
    );
  }
  if (!objectAt(csv, 'spec', 'install')) {
    throw new OpsynthError(placeOf(csv), "the ClusterServiceVersion has no 'spec.install'", 'use a finished bundle');
  }
  return csv;
}

/** OLM puts a bundle's namespaced objects in the install namespace, whatever they say. */
function placed(object: Manifest, namespace: string, resources: Resources): Manifest {
  const namespaced = resources.isNamespaced(object) ?? object.metadata.namespace !== undefined;
  return edited(object, ({ metadata }) => {
    if (namespaced) {
      metadata.namespace =
        isKind(object, 'RoleBinding') && roleRefOf(object).name === AUTH_READER ? 'kube-system' : namespace;
    } else delete metadata.namespace;
  });
}

function deploymentsOf(csv: Manifest, namespace: string, properties: readonly JsonObject[]): Manifest[] {
  const inherited = { ...csv.metadata.annotations };
  if (properties.length > 0) {
    const earlier = inherited['olm.properties']?.trim().slice(1, -1).trim();
    inherited['olm.properties'] = `[${[...(earlier ? [earlier] : []), ...properties.map(canonicalJson)].join(',')}]`;
  }
  return objectsAt(csv, 'spec', 'install', 'spec', 'deployments').map(({ name, label, spec }) => {
    const made = clone({
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata: { name, namespace, labels: label ?? undefined },
      spec,
    });
    const deployment = asManifest(made, `${placeOf(csv)}: a deployment in spec.install`);
    ensureObject(deployment, 'spec').revisionHistoryLimit = 1;
    const pod = ensureObject(deployment, 'spec', 'template', 'metadata');
    pod.annotations = {
      ...inherited,
      ...objectAt(pod, 'annotations'),
      [TARGET_NAMESPACES]: '',
      'olm.operatorNamespace': namespace,
    };
    return deployment;
  });
}

/** A ClusterRole and its binding for each account. OLM's names hold the version and a hash; ours stay from release to release. */
function grantsOf(
  csv: Manifest,
  field: 'permissions' | 'clusterPermissions',
  operator: string,
  namespace: string,
): Manifest[] {
  const byAccount = new Map<string, PolicyRule[]>();
  for (const entry of objectsAt(csv, 'spec', 'install', 'spec', field)) {
    const account = stringAt(entry, 'serviceAccountName') || 'default';
    byAccount.set(account, [...(byAccount.get(account) ?? []), ...readRules(entry)]);
  }
  return [...byAccount].flatMap(([account, rules]) => {
    const stem = account.startsWith(operator) ? account : `${operator}-${account}`;
    const name = fitName(`${stem}-${field === 'permissions' ? 'permissions' : 'cluster-permissions'}`, 180);
    return [
      newRole(name, undefined, clone(field === 'permissions' ? [...rules, READ_NAMESPACES] : rules)),
      newBinding(name, undefined, { kind: 'ClusterRole', name }, [
        { kind: 'ServiceAccount', name: account, namespace },
      ]),
    ];
  });
}

/** Bundles still name the namespace that they were generated in, or a placeholder, where they refer to their own accounts and Services. */
function gathered(objects: readonly Manifest[], namespace: string, resources: Resources): readonly Manifest[] {
  const targets = new Targets(objects);
  const stale = objects
    .flatMap(referencesOf)
    .filter(
      ({ kind, qualified, path }) =>
        qualified && /^Service(Account)?$/.test(kind) && !path.join().includes('alm-examples'),
    )
    .filter((reference) => targets.of({ ...reference, namespace: undefined }))
    .map((reference) => reference.namespace);
  // Ownership goes by namespace, and these objects are in the new one already. Every namespace has a 'default' account.
  const among = objects
    .filter((object) => object.metadata.namespace === namespace && serviceAccountOf(object) !== 'default')
    .map((object) => ({ ...object, metadata: { name: object.metadata.name } }));
  const move = { to: namespace, among, resources, warn: (): void => {}, ownedOnly: true };
  return unique(stale)
    .filter((from) => from !== namespace)
    .reduce((before, from) => moveNamespace(before, { ...move, from }), objects);
}
