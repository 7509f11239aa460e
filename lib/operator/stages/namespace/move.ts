/** Moves an operator to another namespace, with every reference to what it owns there. */
import {
  at,
  clone,
  formatPath,
  isObject,
  objectAt,
  objectsAt,
  stringAt,
  visitStrings,
  type Path,
} from '../../../base/json';
import { listed } from '../../../base/words';
import type { Warn } from '../../../diagnostics/warning';
import { about } from '../../../kube/object/about';
import { clientConfigsOf, edited, groupOf, isCrd, isKind, type Manifest } from '../../../kube/object/manifest';
import { isSharedNamespace } from '../../../kube/object/names';
import { settingOf, visitText } from '../../../kube/object/text';
import { allows } from '../../../kube/rbac/access';
import { isBinding, readRules, roleRefOf, Roles } from '../../../kube/rbac/rules';
import { referencesOf, type Reference } from '../../../kube/references/references';
import { isBuiltInGroup, type Resources } from '../../../kube/schema/resources';
import { podLabelsOf, serviceAccountOf } from '../../../kube/workloads/pods';
import { selects } from '../../../kube/workloads/selectors';
import type { Transform } from '../../pipeline/rendering';
import { hasInjectedCa, isCaBundle } from '../certificates';
import { grantsLeftBehind } from './left-behind';
import {
  mentions,
  moveList,
  moveNames,
  moveQualifiedName,
  moveSettings,
  namesNamespace,
  type Owned,
  type TextMove,
} from './text';

interface NamespaceMove {
  /** Objects with no namespace count as being here. */
  readonly from: string | undefined;
  readonly to: string;
  /** All the package's objects, which decide what it owns. */
  readonly among: readonly Manifest[];
  readonly resources: Resources;
  readonly warn: Warn;
  /** Move only references to what the package owns, as from a namespace that it shares. */
  readonly ownedOnly?: boolean;
  /** Whether certificates are issued anew after the move. */
  readonly reissued?: boolean;
}

/** Prose and samples, which are neither changed nor reported. */
const PROSE =
  /^(description|message|summary|alm-examples.*|operatorframework\.io\/(suggested-namespace.*|initialization-resource))$/;
/** Fields that often hold the operator's name, which many operators also give their namespace. */
const NAMES =
  /^(apiVersion|apiGroups?|group|kind|names?|image|labels|matchLabels|selector|labelSelector|serviceAccount(Name)?|secretName|resourceNames|containerName)$/;
/** The keys of labels whose value is a namespace's name. */
export const NAME_LABEL = /^(name|kubernetes\.io\/metadata\.name)$|namespace$/;

function ownedIn(objects: readonly Manifest[], from: string | undefined): Owned {
  const here = objects.filter(({ metadata }) => !metadata.namespace || metadata.namespace === from);
  const names = (some: readonly Manifest[]): string[] => some.map(({ metadata }) => metadata.name);
  const secrets = here
    .filter((object) => isKind(object, 'Certificate'))
    .map((certificate) => stringAt(certificate, 'spec', 'secretName') ?? '');
  return {
    services: new Set(names(here.filter((object) => isKind(object, 'Service')))),
    accounts: new Set([
      ...names(here.filter((object) => isKind(object, 'ServiceAccount'))),
      ...here.flatMap((object) => serviceAccountOf(object) ?? []),
    ]),
    objects: new Set([...names(here.filter((object) => !isCrd(object) && !isKind(object, 'Namespace'))), ...secrets]),
  };
}

export function moveNamespace(objects: readonly Manifest[], move: NamespaceMove): Manifest[] {
  if (objects.length === 0) return [];
  const { from, to, among, resources, warn } = move;
  const shared = move.ownedOnly ?? (from !== undefined && isSharedNamespace(from));
  const owned = ownedIn(among, from);
  const text: TextMove | undefined = from === undefined || from === to ? undefined : { from, to, shared, owned };
  const roles = new Roles(among);
  const unplaced = among.some((object) => resources.isNamespaced(object) && !object.metadata.namespace);

  const belongsHere = (object: Manifest): boolean => {
    const { namespace } = object.metadata;
    const namespaced = resources.isNamespaced(object);
    if (namespaced === false) return false;
    // A binding to a Role that the namespace has already, such as kube-system's auth reader, works only there.
    if (namespace) {
      return (
        namespace === from &&
        !(shared && isKind(object, 'RoleBinding') && roleRefOf(object).kind === 'Role' && !roles.boundBy(object))
      );
    }
    if (namespaced === undefined && !unplaced && from !== to) {
      warn({
        id: 'kind-scope-unknown',
        ...about(object),
        cause: 'it has no namespace, and no CRD in the source defines its kind, so it is treated as cluster-scoped',
        remedy: 'if the kind is namespaced, give the object a namespace in the source',
      });
    }
    return namespaced ?? (unplaced && !/^Cluster[A-Z]/.test(object.kind));
  };

  return objects.map((object) =>
    edited(object, (copy) => {
      if (belongsHere(object)) copy.metadata.namespace = to;
      moveReferences(copy, object, { from, to, shared, owned });
      if (!text) return;
      if (isKind(copy, 'Namespace')) renameNamespace(copy, text);
      moveSelectors(copy, text, among);
      moveText(copy, text);
      reportLeftovers(copy, text.from, to, warn);
      if (!move.reissued && hasFixedCa(copy, to)) {
        const cause =
          'the Service that it calls is in a new namespace, so a certificate for its old DNS name will be refused';
        warn({
          id: 'certificate-for-old-namespace',
          stops: !mayWriteCa(copy, move),
          ...about(copy),
          cause,
          remedy: "set 'certificates', unless the operator issues its own certificate",
        });
      }
    }),
  );
}

function hasFixedCa(object: Manifest, namespace: string): boolean {
  return (
    !hasInjectedCa(object) &&
    clientConfigsOf(object).some(
      (config) => at(config, 'service', 'namespace') === namespace && isCaBundle(config.caBundle),
    )
  );
}

/** An operator that issues its own certificate writes the CA into the objects that call it. */
function mayWriteCa(caller: Manifest, { among, resources }: NamespaceMove): boolean {
  const rules = among.filter((object) => isKind(object, 'ClusterRole')).flatMap(readRules);
  const unnamed = rules.map(({ resourceNames: _names, ...rule }) => rule);
  return ['update', 'patch'].some((verb) => allows(unnamed, verb, groupOf(caller), resources.of(caller)!.plural));
}

function renameNamespace({ metadata }: Manifest, { from, to }: TextMove): void {
  if (metadata.name !== from) return;
  metadata.name = to;
  for (const [key, value] of Object.entries(metadata.labels ?? {})) {
    if (value === from && NAME_LABEL.test(key)) metadata.labels![key] = to;
  }
}

/** The fields that give the namespace of an object beside its name. Names inside text are moved with the rest of it. */
function moveReferences(copy: Manifest, original: Manifest, move: Omit<TextMove, 'from'> & { from?: string }): void {
  const { from, to, shared, owned } = move;
  // Where these leave the namespace out, whoever installs them must fill it in.
  const needsOne = isBinding(copy) || clientConfigsOf(copy).length > 0;
  const isOurs = ({ kind, name }: Reference): boolean =>
    kind === 'ServiceAccount' && name !== '*'
      ? owned.accounts.has(name)
      : !shared || (kind === 'Service' ? owned.services : owned.objects).has(name);
  for (const reference of referencesOf(copy)) {
    const { kind, name, namespace, qualified, inText, certainty } = reference;
    if (inText || certainty !== 'certain') continue;
    if (kind === 'Namespace' && name === from && !shared) reference.setName(to);
    const stale = qualified
      ? namespace === from
      : needsOne && copy.metadata.namespace !== to && (original.metadata.namespace ?? from) === from;
    if (stale && isOurs(reference)) reference.setNamespace?.(to);
  }
}

/** Namespace selectors of webhooks, policies and monitors, at any depth. */
function moveSelectors(object: Manifest, { from, to, shared }: TextMove, among: readonly Manifest[]): void {
  if (isCrd(object)) return;
  const swap = (values: unknown[]): unknown[] =>
    values.includes(from) ? [...new Set(values.map((value) => (value === from ? to : value)))] : values;
  const visit = (value: unknown): void => {
    if (Array.isArray(value)) value.forEach(visit);
    if (!isObject(value)) return;
    Object.values(value).forEach(visit);
    const selector = objectAt(value, 'namespaceSelector');
    if (!selector) return;
    // In a shared namespace, a peer or a monitor may mean a neighbour, such as the DNS server: the selector beside it tells.
    const beside = value.podSelector ?? value.selector;
    const selectsOurs = (): boolean =>
      among.some((other) =>
        selects(beside, isKind(other, 'Service') ? (other.metadata.labels ?? {}) : podLabelsOf(other)),
      );
    const ours = !shared || (beside ? selectsOurs() : !isKind(object, 'NetworkPolicy'));
    const labels = objectAt(selector, 'matchLabels') ?? {};
    for (const key of Object.keys(labels)) if (ours && labels[key] === from && NAME_LABEL.test(key)) labels[key] = to;
    if (ours && Array.isArray(selector.matchNames)) selector.matchNames = swap(selector.matchNames);
    for (const expression of objectsAt(selector, 'matchExpressions')) {
      const { key, operator, values } = expression;
      if (!NAME_LABEL.test(String(key)) || !Array.isArray(values) || !values.includes(from)) continue;
      if (shared && operator === 'NotIn') expression.values = [...new Set([...values, to])];
      else if (ours) expression.values = swap(values);
    }
  };
  visit(object);
}

function moveText(object: Manifest, move: TextMove): void {
  const custom = !isBuiltInGroup(groupOf(object));
  visitText(
    object,
    (text, path, parent) => {
      if (!text.includes(move.from)) return text;
      const setting = settingOf(path, parent);
      const inPod = path.includes('containers') || path.includes('initContainers');
      const inText =
        inPod ||
        path.includes('annotations') ||
        path[0] === 'data' ||
        path[0] === 'stringData' ||
        path.some((step) => ['paramRef', 'parameters', 'volumeAttributes'].includes(String(step))) ||
        (custom && path[0] !== 'metadata');
      if (!inText || (path.at(-1) === 'name' && inPod) || path.at(-1) === 'image') {
        return path.includes('labels') ? text : moveNames(text, move);
      }
      const ours =
        !move.shared ||
        inPod ||
        path.includes('annotations') ||
        (setting === 'namespace' && move.owned.objects.has(stringAt(parent, 'name') ?? ''));
      const whole =
        namesNamespace(setting) && ours && !path.includes('namespaceSelector') ? moveList(text, setting, move) : text;
      return moveSettings(moveQualifiedName(moveNames(whole, move), setting, move), move);
    },
    (key, path) => isProse(object, key, path) || (isKind(object, 'Secret') && key === 'data'),
  );
}

function isProse(object: Manifest, key: string, path: Path): boolean {
  return PROSE.test(key) && !(isKind(object, 'ConfigMap') && path[0] === 'data');
}

function reportLeftovers(object: Manifest, from: string, to: string, warn: Warn): void {
  const fields: string[] = [];
  const encoded = isKind(object, 'Secret');
  visitStrings(
    object,
    (text, path, parent) => {
      const plain = encoded && path[0] === 'data' ? Buffer.from(text, 'base64').toString() : text;
      if (!plain.includes(from)) return;
      const excludesBoth = path.at(-2) === 'values' && Array.isArray(parent) && parent.includes(to);
      const onlyDescribes = path.includes('openAPIV3Schema') && !path.includes('default');
      const settled = excludesBoth || onlyDescribes || formatPath(path) === 'metadata.namespace';
      if (!settled && mentions(plain, settingOf(path, parent), from)) fields.push(formatPath(path));
    },
    (key, path) =>
      isProse(object, key, path) ||
      (key === 'schema' && from === 'default') ||
      (NAMES.test(key) && !path.includes('namespaceSelector') && path[0] !== 'data'),
  );
  if (fields.length === 0) return;
  warn({
    id: 'old-namespace-mentioned',
    ...about(object),
    cause: `the old namespace '${from}' is still mentioned in ${listed(fields, 4)}`,
    remedy: "if that means the operator's own namespace, change it in the source, with 'podTemplate' or with a patch",
  });
}

/** Options or props with the addresses and settings in their text moved, for another install of the same operator. */
export function moveOptions<T>(value: T, from: string, to: string, among: readonly Manifest[]): T {
  if (from === to) return value;
  const holder: Manifest = {
    apiVersion: 'opsynth.invalid/v1',
    kind: 'Options',
    metadata: { name: '' },
    spec: clone(value),
  };
  const unplaced = among.map((object) => ({ ...object, metadata: { name: object.metadata.name } }));
  const move = { from, to, shared: isSharedNamespace(from), owned: ownedIn(unplaced, from) };
  moveSelectors(holder, move, among);
  moveText(holder, move);
  return holder.spec as T;
}

/** Takes the objects of each input from the namespace that they were written for to that of the install. */
export const withNamespaceMoved: Transform = (objects, { inputs, namespace: to, resources, warn }) => {
  const present = new Set(objects);
  return inputs.flatMap(({ objects: all, move }) => {
    const own = all.filter((object) => present.has(object));
    if (!move) return own;
    const moved = moveNamespace(own, { ...move, to, resources, warn });
    const { from, among } = move;
    if (from === undefined || from === to || !isSharedNamespace(from)) return moved;
    return [...moved, ...grantsLeftBehind(own, moved, from, ownedIn(among, from).objects, resources)];
  });
};
