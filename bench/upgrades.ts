/** Reviews whose cost must grow no faster than their size. `next` asks for the new side. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Manifest } from '../lib/kube/object/manifest';
import { newBinding, newRole, readRules } from '../lib/kube/rbac/rules';
import { compareGrowth } from './growth';
import type { Job } from './measure';
import { opsynth } from './programs';

function times<T>(count: number, make: (index: number) => T): T[] {
  return Array.from({ length: count }, (_, index) => make(index));
}

/** Each version has fields of its own, and gains one. */
function manyVersions(count: number, next: boolean): Manifest[] {
  const versions = times(count, (version) => {
    const names = [
      ...times(200, (index) => `f${index}`),
      ...times(20, (index) => `v${version}f${index}`),
      ...(next ? ['added'] : []),
    ];
    const properties = Object.fromEntries(names.map((name) => [name, { type: 'string' }]));
    return {
      name: `v${version + 1}`,
      served: true,
      storage: version === 0,
      schema: { openAPIV3Schema: { type: 'object', properties } },
    };
  });
  const spec = { group: 'example.com', scope: 'Namespaced', names: { kind: 'Thing', plural: 'things' }, versions };
  return [
    {
      apiVersion: 'apiextensions.k8s.io/v1',
      kind: 'CustomResourceDefinition',
      metadata: { name: 'things.example.com' },
      spec,
    },
  ];
}

function roleOf(index: number, lists: boolean): Manifest {
  const rule = { apiGroups: ['example.com'], resources: [`r${index}`], verbs: lists ? ['get', 'list'] : ['get'] };
  return newRole(`role-${index}`, undefined, [rule]);
}

function bindingOf(index: number, name: string): Manifest {
  const subject = { kind: 'ServiceAccount', name: `account-${index}`, namespace: 'app' };
  return newBinding(`binding-${index}`, `team-${index}`, { kind: 'ClusterRole', name }, [subject]);
}

/** Every role gains a verb. */
function manyRoles(count: number, next: boolean): Manifest[] {
  return times(count, (index) => [roleOf(index, next), bindingOf(index, `role-${index}`)]).flat();
}

/** One role gains a verb, and so does every subject, each in its own namespace. */
function aggregatedRoles(count: number, next: boolean): Manifest[] {
  const labels = { part: 'true' };
  const parts = times(count, (index) => roleOf(index, next && index === 0));
  return [
    ...parts.map((role) => ({ ...role, metadata: { ...role.metadata, labels } })),
    { ...newRole('all', undefined, []), aggregationRule: { clusterRoleSelectors: [{ matchLabels: labels }] } },
    ...times(count, (index) => bindingOf(index, 'all')),
  ];
}

/** One role has many rules and many subjects, and gains a verb in one rule. */
function manySubjects(count: number, next: boolean): Manifest[] {
  const rules = times(count, (index) => readRules(roleOf(index, next && index === 0))).flat();
  return [newRole('all', undefined, rules), ...times(count, (index) => bindingOf(index, 'all'))];
}

export function compareUpgrades(scratch: string): void {
  const review =
    (objectsOf: (count: number, next: boolean) => Manifest[]) =>
    (count: number): Job => {
      const sides = [false, true].map((next) => {
        const file = join(scratch, `${objectsOf.name}-${count}-${next}.json`);
        writeFileSync(file, JSON.stringify(objectsOf(count, next)));
        return file;
      });
      return opsynth('review', ...sides, '--fail-on', 'never');
    };
  compareGrowth(scratch, [
    ['review of a CRD with 20 versions', review(manyVersions), 20],
    ['review of 500 roles, each with its subject', review(manyRoles), 500],
    ['review of a role with 500 rules and 500 subjects', review(manySubjects), 500],
    ['review of 500 aggregated roles, bound 500 times', review(aggregatedRoles), 500],
  ]);
}
