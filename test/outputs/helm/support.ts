/** Writes charts, runs the real Helm on them, and reads what it renders. */
import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { toYaml } from '../../../lib/base/yaml/write';
import { readHelmInputs } from '../../../lib/build/helm-output';
import { identityOf, isKind } from '../../../lib/kube/object/manifest';
import { helmCharts } from '../../../lib/outputs/helm/chart';
import type { HelmOptions } from '../../../lib/outputs/helm/options';
import { scratch, writeFiles } from '../../support/files';
import { objectsOf, warned } from '../../support/operators';
import { describeWith, run, tool } from '../../support/tools';

export const HELMS = ['helm3', 'helm4'] as const;
export type Helm = (typeof HELMS)[number];
export const describeHelm = describeWith(...HELMS);
/** With this set, both Helms do all the slow work. Otherwise they take turns, which halves the time. */
export const THOROUGH = process.env.OPSYNTH_THOROUGH !== undefined;

let home: string;

/** Runs Helm with its cache and settings in a scratch folder. */
export function helm(version: Helm, args: readonly string[], kubeconfig = '/dev/null') {
  home ??= scratch();
  const folders = Object.fromEntries(
    ['HELM_CACHE_HOME', 'HELM_CONFIG_HOME', 'HELM_DATA_HOME', 'KUBECACHEDIR'].map((name) => [name, join(home, name)]),
  );
  return run(tool(version), args, { env: { ...folders, HOME: home, KUBECONFIG: kubeconfig } });
}

export function helmOk(version: Helm, args: readonly string[], kubeconfig?: string) {
  const { status, stdout, stderr } = helm(version, args, kubeconfig);
  if (status !== 0) {
    throw new Error(
      `${version} ${args.join(' ')} exited with ${status}:\n${stderr.slice(0, 3000)}${stdout.slice(0, 2000)}`,
    );
  }
  return stdout;
}

export function valuesFile(values: object) {
  return join(scratch({ 'values.yaml': toYaml(values) }), 'values.yaml');
}

/** An operator's charts on disk, in the order that they install. */
export function chartsOf(operator, options: HelmOptions = {}) {
  const [warnings, notes] = [[], []];
  const folder = scratch();
  const charts = helmCharts(
    operator,
    options,
    {
      warn: (problem) => warnings.push(problem),
      note: (text) => {
        throw new Error(`a chart has nothing to note: ${text}`);
      },
      detail: (text) => notes.push(text),
      relay: (problems) => warnings.push(...problems),
    },
    readHelmInputs(options, { outdir: folder }),
  ).map((chart) => ({ ...chart, path: join(folder, chart.name) }));
  for (const { path, files } of charts) writeFiles(path, Object.fromEntries(files));
  return {
    charts,
    main: charts.at(-1),
    /** `ID PLACE` for each warning. */
    warnings: warnings.map(({ id, place }) => `${id} ${place}`),
    stops: warnings.filter(({ stops }) => stops).map(({ id }) => id),
    warned: (id: string) => warned(warnings, id),
    notes: notes.join('\n'),
    /** What all the charts render. */
    template: (version: Helm, namespace: string, ...flags: string[]) =>
      charts.flatMap(({ path }) =>
        objectsOf(helmOk(version, ['template', 'release', path, `--namespace=${namespace}`, ...flags])),
      ),
  };
}

const OWNER_LABELS = /^(app\.kubernetes\.io\/(instance|managed-by)|helm\.sh\/chart)$/;

/**
 * Checks that Helm's objects are the wanted ones, apart from the Namespace and from owner labels that the wanted ones lack.
 * Objects are compared one by one, so that a failure shows a short difference.
 */
export function expectSameObjects(actual: readonly any[], wanted: readonly any[], namespace: string) {
  const expected = new Map(
    wanted
      .filter((object) => !(isKind(object, 'Namespace') && object.metadata.name === namespace))
      .map((object) => [identityOf(object), object]),
  );
  expect(actual.map(identityOf).sort()).toEqual([...expected.keys()].sort());
  for (const object of actual) {
    const twin = expected.get(identityOf(object));
    const labels = Object.entries(object.metadata.labels).filter(
      ([key]) => !OWNER_LABELS.test(key) || twin.metadata.labels?.[key] !== undefined,
    );
    const bare = {
      ...object,
      metadata: { ...object.metadata, labels: labels.length > 0 ? Object.fromEntries(labels) : twin.metadata.labels },
    };
    if (toYaml(bare) !== toYaml(twin)) expect(toYaml(bare)).toBe(toYaml(twin));
  }
}

/** Text that hardly compresses, the same for the same seed. */
export function noise(seed: string, length: number) {
  return createHash('shake256', { outputLength: length }).update(seed).digest('base64').slice(0, length);
}

export function noisyCrd(group: string, name: string, length: number) {
  const schema = { openAPIV3Schema: { type: 'object', description: noise(group + name, length) } };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${name}s.${group}` },
    spec: {
      group,
      scope: 'Namespaced',
      names: { kind: name.toUpperCase(), plural: `${name}s` },
      versions: [{ name: 'v1', served: true, storage: true, schema }],
    },
  };
}
