import { join } from 'node:path';
import { toYaml } from '../../../lib/base/yaml/write';
import { build } from '../../../lib/build/build';
import { Report } from '../../../lib/diagnostics/report';
import { readTree, scratch, writeFiles } from '../../support/files';
import { objectsOf } from '../../support/operators';

export const crd = (group: string, kind: string) => ({
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: `${kind.toLowerCase()}s.${group}` },
  spec: {
    group,
    scope: 'Namespaced',
    names: { kind, plural: `${kind.toLowerCase()}s` },
    versions: [
      {
        name: 'v1',
        served: true,
        storage: true,
        schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
      },
    ],
  },
});

export const instance = (group: string, kind: string, namespace: string, spec = {}) => ({
  apiVersion: `${group}/v1`,
  kind,
  metadata: { name: 'main', namespace },
  spec,
});

export const namespace = (name: string) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });

export const deployment = (name: string, where = name, image = `example.com/${name}:1.0.0`) => ({
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  metadata: { name, namespace: where },
  spec: {
    selector: { matchLabels: { app: name } },
    template: {
      metadata: { labels: { app: name } },
      spec: { containers: [{ name: 'manager', image, env: [{ name: 'LEVEL', value: 'info' }] }] },
    },
  },
});

/** The YAML of an operator in a namespace of its own name. */
export const operator = (name: string, ...more: object[]) => yamlOf(namespace(name), deployment(name), ...more);
export const yamlOf = (...objects: any[]) => objects.map(toYaml).join('---\n');

/** A project in a folder of its own, built in this process. */
export function platform(config: string | object, files = {}) {
  const folder = scratch(files);
  const configFile = join(folder, 'opsynth.yaml');
  const self = {
    folder,
    configFile,
    report: new Report(),
    set: (next) => writeFiles(folder, { 'opsynth.yaml': typeof next === 'string' ? next : toYaml(next) }),
    build: (options = {}) => build({ configFile, ...options }, (self.report = new Report())),
    output: () => readTree(join(folder, 'dist')),
    folders: () =>
      Object.keys(self.output())
        .flatMap((path) => /^(.+)\/\.opsynth-files$/.exec(path)?.[1] ?? [])
        .sort(),
    /** The objects of a folder's combined YAML. */
    objects: (path: string) =>
      Object.entries(self.output())
        .filter(([file]) => file.startsWith(`${path}/`) && /^[^/]+\.k8s\.yaml$/.test(file.slice(path.length + 1)))
        .flatMap(([, text]) => objectsOf(text)),
    one: (path: string, kind: string) => self.objects(path).find((object) => object.kind === kind),
  };
  self.set(config);
  return self;
}
