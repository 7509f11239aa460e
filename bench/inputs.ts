/** The inputs of the benchmark: the corpus where it is there, and else generated ones of the same sizes. */
import { execFileSync } from 'node:child_process';
import { copyFileSync, existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { JsonObject } from '../lib/base/json';
import { toYaml, toYamlStream } from '../lib/base/yaml/write';
import type { Manifest } from '../lib/kube/object/manifest';

export const ROOT = resolve(__dirname, '../..');
const CORPUS = resolve(process.env.OPSYNTH_CORPUS ?? join(ROOT, '../shared/corpus'));

export interface Input {
  readonly name: string;
  /** A folder of manifests. Its parent has a kustomization that moves them. */
  readonly folder: string;
  readonly bytes: number;
}

export function makeInput(scratch: string, name: string, fill: (folder: string) => void): Input {
  const folder = join(scratch, name.replace(/\W+/g, '-'), 'in');
  mkdirSync(folder, { recursive: true });
  fill(folder);
  const files = readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((path) => path.endsWith('.yaml'))
    .sort();
  writeFileSync(
    join(folder, '../kustomization.yaml'),
    toYaml({ namespace: 'moved', resources: files.map((path) => `in/${path}`) }),
  );
  return { name, folder, bytes: files.reduce((sum, path) => sum + statSync(join(folder, path)).size, 0) };
}

/** Words that vary as a real description's do, so that they compress about as well. */
function prose(seed: number, words: number): string {
  const vocabulary =
    'the a of is resource name when must be set this field value specifies for pod cluster if not used default list which may in and to'.split(
      ' ',
    );
  let state = seed;
  return Array.from({ length: words }, (_, index) => {
    state = (state * 48_271) % 2_147_483_647;
    return vocabulary[state % vocabulary.length]! + (index % 12 === 11 ? '\n' : ' ');
  })
    .join('')
    .trim();
}

function schemaOf(depth: number, width: number, seed: number): JsonObject {
  const description = prose(1 + (seed % 200), 6 + (seed % 30));
  if (depth === 0) return { type: 'string', description };
  const fields = Array.from({ length: width }, (_, index) => [
    `field${index}`,
    schemaOf(depth - 1, width, seed * 7 + index),
  ]);
  return { type: 'object', description, properties: Object.fromEntries(fields) };
}

function crdOf(owner: string, index: number, depth: number, width: number): Manifest {
  const [group, plural] = [`${owner}${index % 50}.example.com`, `thing${index}s`];
  const versions = [
    {
      name: 'v1',
      served: true,
      storage: true,
      schema: { openAPIV3Schema: { type: 'object', properties: { spec: schemaOf(depth, width, index) } } },
    },
  ];
  const spec = { group, names: { kind: `Thing${index}`, plural }, scope: 'Namespaced', versions };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}` },
    spec,
  };
}

export function writeWidget(folder: string, name = 'widget'): void {
  const text = readFileSync(join(ROOT, 'examples/widget/install.yaml'), 'utf8');
  writeFileSync(join(folder, 'widget.yaml'), text.replaceAll('widget', name));
}

/** An operator with CRDs of about 45 kB or 420 kB each. */
export function writeCrds(folder: string, count: number, size: 'small' | 'large', name = 'widget'): void {
  writeWidget(folder, name);
  for (let index = 0; index < count; index++) {
    const crd = size === 'small' ? crdOf(name, index, 3, 5) : crdOf(name, index, 4, 6);
    writeFileSync(join(folder, `crd${index}.yaml`), toYaml(crd));
  }
}

export function writeSmallObjects(folder: string, count: number): void {
  writeWidget(folder);
  const objects = Array.from({ length: count }, (_, index): Manifest => {
    const metadata = { name: `object-${index}`, namespace: 'widget-system' };
    const rbac = { apiVersion: 'rbac.authorization.k8s.io/v1', metadata };
    return [
      { apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { peer: `object-${index + 1}.widget-system.svc` } },
      {
        apiVersion: 'v1',
        kind: 'Service',
        metadata,
        spec: { selector: { app: `app-${index}` }, ports: [{ port: 80 }] },
      },
      { ...rbac, kind: 'Role', rules: [{ apiGroups: [''], resources: ['pods'], verbs: ['get'] }] },
      {
        ...rbac,
        kind: 'RoleBinding',
        roleRef: { kind: 'Role', name: `object-${index - 1}` },
        subjects: [{ kind: 'ServiceAccount', name: 'widget-controller' }],
      },
    ][index % 4]!;
  });
  writeFileSync(join(folder, 'objects.yaml'), toYamlStream(objects));
}

export function comparisonInputs(scratch: string): Input[] {
  if (!existsSync(join(CORPUS, 'manifests'))) {
    return [
      makeInput(scratch, 'generated, 4 CRDs', (folder) => writeCrds(folder, 4, 'small')),
      makeInput(scratch, 'generated, 10 CRDs', (folder) => writeCrds(folder, 10, 'large')),
      makeInput(scratch, 'generated, 451 CRDs', (folder) => writeCrds(folder, 451, 'small')),
    ];
  }
  const manifest = (name: string): Input =>
    makeInput(scratch, name, (folder) =>
      copyFileSync(join(CORPUS, 'manifests', `${name}.yaml`), join(folder, 'install.yaml')),
    );
  const large = makeInput(
    scratch,
    '451 Azure CRDs',
    (folder) => void execFileSync('tar', ['-xzf', join(CORPUS, 'large/crds.tar.gz'), '-C', folder]),
  );
  return [manifest('porter-upstream'), manifest('prometheus-operator'), large];
}
