/** Warns of what OLM would do for a bundle, and a plain install does not. */
import { at, canonicalJson, objectsAt, stringsAt, unique, type JsonObject } from '../../base/json';
import { listed } from '../../base/words';
import type { Warn } from '../../diagnostics/warning';
import { isRequirement } from '../../kube/object/bundle';
import { nameOf, type Manifest } from '../../kube/object/manifest';
import { readRules } from '../../kube/rbac/rules';
import type { BundleContent } from './read';

function describeDependency({ type, value }: JsonObject): string {
  const field = (key: string): string => String(at(value, key) ?? '');
  if (String(type).startsWith('olm.package')) {
    return `package ${field('packageName')} ${field('versionRange') || field('version')}`.trim();
  }
  if (String(type).startsWith('olm.gvk')) return `API ${field('group')}/${field('version')} ${field('kind')}`;
  return field('failureMessage') || `${String(type)} ${canonicalJson(value)}`;
}

export function warnOfNeeds(
  csv: Manifest,
  { dependencies = [], properties = [] }: BundleContent,
  crds: ReadonlySet<string>,
  warn: Warn,
): void {
  const place = nameOf({ ...csv, metadata: { name: csv.metadata.name } });
  const needs = unique([
    ...[...dependencies, ...properties.filter(isRequirement)].map(describeDependency),
    ...objectsAt(csv, 'spec', 'customresourcedefinitions', 'required')
      .filter(({ name }) => !crds.has(String(name)))
      .map(({ name }) => `CRD ${String(name)}`),
    ...objectsAt(csv, 'spec', 'apiservicedefinitions', 'required').map((value) =>
      describeDependency({ type: 'olm.gvk', value }),
    ),
  ]);
  if (needs.length > 0) {
    warn({
      id: 'bundle-dependency',
      place,
      cause: `the bundle depends on ${needs.join(', ')}, which OLM would install and the output does not hold`,
      remedy: 'install them before this operator',
    });
  }

  const missing = unique(
    objectsAt(csv, 'spec', 'customresourcedefinitions', 'owned').map(({ name }) => String(name)),
  ).filter((name) => !crds.has(name));
  if (missing.length > 0) {
    warn({
      id: 'bundle-crd-missing',
      place,
      cause: `the ClusterServiceVersion lists ${listed(missing)} among its own CRDs, but the bundle has no such file`,
      remedy: 'add the CRDs to the source',
    });
  }

  const rules = ['permissions', 'clusterPermissions']
    .flatMap((field) => objectsAt(csv, 'spec', 'install', 'spec', field))
    .flatMap(readRules);
  const used = unique(
    rules
      .filter((rule) => stringsAt(rule, 'apiGroups').includes('operators.coreos.com'))
      .flatMap((rule) => stringsAt(rule, 'resources')),
  );
  if (used.length > 0) {
    const condition = used.some((name) => name.startsWith('operatorconditions'))
      ? ', and nothing sets OPERATOR_CONDITION_NAME'
      : '';
    warn({
      id: 'bundle-uses-olm',
      place,
      cause: `the operator asks for access to ${listed(used)}, which exist only where OLM is installed${condition}`,
      remedy: 'check that the operator starts without OLM',
    });
  }
}
