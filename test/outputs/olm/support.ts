import { createHash } from 'node:crypto';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { loadSource } from '../../../lib/api';
import { parseYaml } from '../../../lib/base/yaml/read';
import { olmOutput } from '../../../lib/build/olm-output';
import { Report } from '../../../lib/diagnostics/report';
import { largeCrds } from '../../support/corpus';
import { scratch, writeFiles } from '../../support/files';
import { newOperator, objectsOf, view, warned, WIDGET } from '../../support/operators';
import { onPath, run } from '../../support/tools';

export const OPM = onPath('opm');
const OPERATOR_SDK = onPath('operator-sdk');

/** `test`, skipped when OLM's validators are not on PATH. The global setup says so. */
export function testWithValidators() {
  return OPM && OPERATOR_SDK ? test : test.skip;
}

/** The example operator's objects, to change. */
export function widget(): any[] {
  return structuredClone(loadSource(WIDGET).objects);
}

/** The example operator, changed. */
export function changed(change: (parts: any) => void, ...more: any[]) {
  const objects = widget();
  const one = (kind: string) => objects.find((object) => object.kind === kind);
  const pod = one('Deployment').spec.template.spec;
  change({ one, pod, container: pod.containers[0], webhook: one('ValidatingWebhookConfiguration').webhooks[0] });
  return [...objects, ...more];
}

export const plus = (yaml: string) => [...widget(), ...objectsOf(yaml)];
export const unwatched = ({ container }) => container.env.shift();
export const installOf = ({ csv }) => csv.spec.install.spec;
export const podOf = (output) => installOf(output).deployments[0].spec.template.spec;

/** Builds the OLM output of a source, given as a path, objects or an operator. */
export function built(source: any, olm: any = {}, props: any = {}, release?: object, previousImage?: any) {
  const operator = source.render
    ? source
    : newOperator({ ...(typeof source === 'string' ? loadSource(source) : { objects: source }), ...props });
  const report = new Report({ verbose: true });
  const outdir = scratch();
  const files = olmOutput(operator, { imageRepository: 'example.com/bundles', ...olm }, report, {
    outdir,
    release,
    previousImage,
  });
  const documents = (path: string): any[] =>
    files.has(`olm/${path}`) ? [...parseYaml(files.get(`olm/${path}`), path)].map(({ value }) => value) : [];
  const below = (folder: string) =>
    [...files.keys()].filter((path) => path.startsWith(`olm/${folder}/`)).map((path) => path.slice('olm/'.length));
  const packages = [...new Set(below('bundles').map((path) => path.split('/')[1]))];
  const csvOf = (name: string) => documents(`bundles/${name}/manifests/${name}.clusterserviceversion.yaml`)[0];
  let written = false;
  return {
    operator,
    files,
    packages,
    documents,
    csvOf,
    text: report.text(),
    ids: view({ objects: [], warnings: report.warnings }).ids,
    stops: report.warnings.filter(({ stops }) => stops).map(({ id }) => id),
    warned: (id: string) => warned(report.warnings, id),
    csv: csvOf(packages[0]),
    extras: view({ objects: files.has('olm/extras.k8s.yaml') ? objectsOf(files.get('olm/extras.k8s.yaml')) : [] }),
    /** The objects of a bundle's manifests/. */
    bundle: (name = packages[0]) => view({ objects: below(`bundles/${name}/manifests`).flatMap(documents) }),
    blobs: (schema: string, folder = 'catalog') =>
      below(folder)
        .flatMap(documents)
        .filter((blob) => blob.schema === schema),
    /** A path below olm/, on disk. */
    path(...parts: string[]) {
      if (!written) writeFiles(outdir, Object.fromEntries(files));
      written = true;
      return join(outdir, 'olm', ...parts);
    },
  };
}

export type Built = ReturnType<typeof built>;

/** What opm and operator-sdk, with its default and operatorframework suites, hold against an output. */
export function validatorErrors(folder: string) {
  const results = [
    ...readdirSync(folder)
      .filter((name) => /^catalog(-v1)?$/.test(name))
      .map((name) => run(OPM, ['validate', join(folder, name)])),
    ...readdirSync(join(folder, 'bundles')).map((name) =>
      run(OPERATOR_SDK, [
        'bundle',
        'validate',
        join(folder, 'bundles', name),
        '--select-optional=suite=operatorframework',
      ]),
    ),
  ];
  return results.flatMap(({ status, stderr }) => {
    const faults = stderr.split('\n').filter((line) => /level=(error|fatal)|nearing maximum/.test(line));
    return status !== 0 && faults.length === 0 ? [stderr] : faults;
  });
}

export function modesOf(csv: any) {
  return csv.spec.installModes.filter(({ supported }) => supported).map(({ type }) => type);
}

/** A CRD that takes about `kib` of a bundle, since its description does not compress. */
export function crdOf(kind: string, group: string, kib = 0, versions = ['v1']) {
  const plural = `${kind.toLowerCase()}s`;
  const description = `${kind}.\n\n${createHash('shake256', { outputLength: kib * 750 })
    .update(kind + group)
    .digest('base64')}`;
  const schema = (index: number) => ({
    openAPIV3Schema: { type: 'object', description: index === 0 ? description : kind },
  });
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      names: { kind, plural },
      scope: 'Namespaced',
      versions: versions.map((name, index) => ({ name, served: true, storage: index === 0, schema: schema(index) })),
    },
  };
}

/** Gives each CRD that has several versions a conversion webhook at the Service of the example operator, or of a renamed copy. */
export function withConversions(crds: readonly any[], operator = 'widget') {
  const clientConfig = { service: { name: `${operator}-webhook`, namespace: `${operator}-system`, path: '/convert' } };
  const conversion = { strategy: 'Webhook', webhook: { clientConfig, conversionReviewVersions: ['v1'] } };
  return crds.map((crd) => (crd.spec.versions.length > 1 ? { ...crd, spec: { ...crd.spec, conversion } } : crd));
}

let large: readonly any[];

/** The corpus' 451 CRDs. */
export function largeCase() {
  return (large ??= loadSource(largeCrds()).objects);
}

/** The package of each CRD, by its name. Throws when one is in two. */
export function ownersOf(output: Built) {
  const owners: Record<string, string> = {};
  for (const path of output.files.keys()) {
    const [, owner, name] = /^olm\/bundles\/([^/]+)\/manifests\/(.+)\.crd\.yaml$/.exec(path) ?? [];
    if (owners[name]) throw new Error(`${name} is in ${owners[name]} and ${owner}`);
    if (name) owners[name] = owner;
  }
  return owners;
}
