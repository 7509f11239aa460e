/** What helm-controller installs for a HelmRelease. */
import { join, posix } from 'node:path';
import { OpsynthError } from '../../base/errors';
import { sha256 } from '../../base/hash';
import { at, objectAt, objectsAt, stringAt, stringsAt, type JsonObject } from '../../base/json';
import { decodeText } from '../../base/text';
import { toYaml } from '../../base/yaml/write';
import type { Manifest } from '../../kube/object/manifest';
import { eventsOf } from '../../kube/ordering/hooks';
import type { Chart } from '../chart/chart';
import { inNamespace } from '../chart/printed';
import { locationOf } from '../chart/repository';
import { mergeValues, parseValues } from '../chart/values';
import { kustomized, picked } from './build';
import {
  openLocalChart,
  openRemoteChart,
  parseSetValue,
  pointingTo,
  renderChartOf,
  runsAt,
  withValueAt,
} from './charts';
import { destinationOf, patchesOf, withCommonMetadata } from './flux-kustomization';
import { openSource, requireSource, sourceRefOf } from './flux-sources';
import { namespaceOf, refuseOtherFields, unsupported, type Installed, type Scope } from './scope';
import { dataOf, STAND_IN } from './stand-ins';

const FIELDS = `chart chartRef interval kubeConfig suspend releaseName targetNamespace storageNamespace dependsOn timeout maxHistory
  serviceAccountName persistentClient driftDetection install upgrade test rollback uninstall valuesFrom values commonMetadata postRenderers
  postRenderStrategy waitStrategy healthCheckExprs`;
const CHART_FIELDS =
  'chart version sourceRef interval reconcileStrategy valuesFiles ignoreMissingValuesFiles verify suspend';

export async function expandHelmRelease(object: Manifest, scope: Scope): Promise<Installed> {
  const spec = objectAt(object, 'spec') ?? {};
  const chart = await openChart(object, scope);
  refuseOtherFields(spec, FIELDS, scope.place, 'spec.');
  if (at(spec, 'upgrade', 'preserveValues')) {
    throw unsupported(scope.place, 'values that are kept from the last release');
  }
  const [name, namespace] = [releaseNameOf(object), stringAt(spec, 'targetNamespace') || namespaceOf(object)];
  const onUpgrade = stringAt(spec, 'upgrade', 'crds') ?? 'Skip';
  const onInstall = stringAt(spec, 'install', 'crds') ?? (at(spec, 'install', 'skipCRDs') ? 'Skip' : 'Create');
  const skipCrds = onInstall === 'Skip' && onUpgrade === 'Skip';
  const rendered = await renderChartOf(chart, { name, namespace, values: valuesOf(object, scope), skipCrds }, scope);
  const events = Object.entries({ install: 'install', upgrade: 'upgrade', rollback: 'rollback', uninstall: 'delete' })
    .flatMap(([action, event]) => (at(spec, action, 'disableHooks') ? [] : event))
    .concat(at(spec, 'test', 'enable') ? 'test' : 'none');
  const patched = await postRendered(rendered.templates, spec, scope);
  const run = patched.filter((one) => runsAt(one, new RegExp(events.join('|'))));
  const all = inNamespace([...rendered.crds, ...withCommonMetadata(run, spec)], () => namespace);
  const objects = pointingTo(object, all);
  const crds = objects.slice(0, rendered.crds.length);
  const chartName = at(spec, 'upgrade', 'chartNameChangeStrategy') === 'InPlaceUpdate' ? '' : chart.name;
  return {
    objects,
    applier: {
      controller: 'helm-controller',
      cascades: !spec.suspend,
      neverPruned: new Set([...crds, ...objects.filter((one) => eventsOf(one).length > 0)]),
      neverUpgraded: new Set(onUpgrade === 'CreateReplace' ? [] : crds),
    },
    destination: destinationOf(object),
    releaseKey: [name, namespace, stringAt(spec, 'storageNamespace') || namespaceOf(object), chartName].join(' '),
    releases: [{ name: chart.name, version: chart.version }],
  };
}

function releaseNameOf({ metadata, spec }: Manifest): string {
  const target = stringAt(spec, 'targetNamespace');
  const name = stringAt(spec, 'releaseName') || (target ? `${target}-${metadata.name}` : metadata.name);
  return name.length <= 53 ? name : `${name.slice(0, 40)}-${sha256(name).slice(0, 12)}`;
}

async function openChart(release: Manifest, scope: Scope): Promise<Chart> {
  const chartRef = objectAt(release, 'spec', 'chartRef');
  if (!chartRef) return openHelmChart(release, at(release, 'spec', 'chart', 'spec'), scope);
  const source = requireSource(sourceRefOf(release, chartRef), scope);
  if (source.kind === 'HelmChart') return openHelmChart(source, source.spec, scope);
  if (source.kind !== 'OCIRepository') throw unsupported(scope.place, `a chart from a source of kind ${source.kind}`);
  const [url, ref] = [stringAt(source, 'spec', 'url') ?? '', objectAt(source, 'spec', 'ref') ?? {}];
  refuseOtherFields(ref, 'digest semver tag', scope.place, 'OCIRepository.spec.ref.');
  const layer = stringAt(source, 'spec', 'layerSelector', 'mediaType') ?? 'helm.chart.content';
  if (!url.startsWith('oci://') || !layer.includes('helm.chart.content') || at(source, 'spec', 'ignore')) {
    throw unsupported(scope.place, 'an OCIRepository that is not a whole Helm chart');
  }
  if (ref.semver && !ref.digest) return openRemoteChart({ chart: url }, String(ref.semver), scope);
  const chart = ref.digest ? `${url}@${String(ref.digest)}` : `${url}:${String(ref.tag ?? 'latest')}`;
  return openRemoteChart({ chart }, undefined, scope);
}

async function openHelmChart(owner: Manifest, spec: unknown, scope: Scope): Promise<Chart> {
  const [name, files] = [stringAt(spec, 'chart') ?? '', stringsAt(spec, 'valuesFiles')];
  const reference = sourceRefOf(owner, at(spec, 'sourceRef'));
  const tree = reference.kind === 'HelmRepository' ? undefined : openSource(reference, [name, ...files], scope);
  refuseOtherFields(spec, CHART_FIELDS, scope.place, 'spec.chart.spec.');
  const chart = tree
    ? openLocalChart(tree, join(tree.root, name), scope)
    : await openRemoteChart(
        locationOf(name, stringAt(requireSource(reference, scope), 'spec', 'url') ?? ''),
        String(at(spec, 'version') ?? ''),
        scope,
      );
  if (files.length === 0) return chart;
  // These files take the place of the chart's values.yaml.
  const defaults = files
    .flatMap((file) => {
      const path = tree && join(tree.root, file);
      const content = path ? tree.has(path) && tree.read(path) : chart.files.get(posix.normalize(file));
      if (content) return parseValues(decodeText(content, file), file);
      if (at(spec, 'ignoreMissingValuesFiles')) return [];
      throw new OpsynthError(scope.place, `its source has no file of values '${file}'`, 'check the path');
    })
    .reduce<JsonObject>(mergeValues, {});
  return { ...chart, defaults, files: new Map(chart.files).set('values.yaml', Buffer.from(toYaml(defaults))) };
}

/** `values` override `valuesFrom`, even an entry that has a `targetPath`. */
function valuesOf(release: Manifest, scope: Scope): JsonObject {
  const { place } = scope;
  const inline = objectAt(release, 'spec', 'values');
  const merge = (values: JsonObject, entry: JsonObject): JsonObject => {
    refuseOtherFields(entry, 'kind name valuesKey targetPath optional literal', place, 'spec.valuesFrom[].');
    const [key, path] = [stringAt(entry, 'valuesKey') || 'values.yaml', stringAt(entry, 'targetPath')];
    const [holder] = scope.find(String(entry.kind), namespaceOf(release), String(entry.name));
    const [data, name] = [holder && dataOf(holder), `${String(entry.kind)}/${String(entry.name)}`];
    if (data && !data.has(key)) {
      if (entry.optional) return values;
      throw new OpsynthError(place, `${name} has no key '${key}'`, "correct 'valuesKey'");
    }
    const text = data?.get(key);
    if (path) return withValueAt(values, path, entry.literal ? (text ?? STAND_IN) : setValueOf(text, place), place);
    if (text !== undefined) return mergeValues(values, parseValues(text, `${name} ${key}`));
    scope.warn({
      id: 'values-not-in-git',
      place,
      cause: `the values in ${name} are ${holder ? 'encrypted' : 'not in git'}, so the chart is rendered without them`,
      remedy: "keep only secrets there, or give each a 'targetPath'",
    });
    return values;
  };
  return mergeValues(objectsAt(release, 'spec', 'valuesFrom').reduce(merge, {}), inline);
}

function setValueOf(text: string = STAND_IN, place: string): unknown {
  const isQuoted = /^(["']).*\1$/s.test(text);
  const bare = isQuoted ? text.replace(/^["']+|["']+$/g, '') : text;
  if (/^[^{].*(?<!\\),/s.test(bare)) throw unsupported(place, "a value for 'targetPath' that has a bare comma");
  return parseSetValue(bare, isQuoted);
}

async function postRendered(all: readonly Manifest[], spec: JsonObject, scope: Scope): Promise<readonly Manifest[]> {
  const hooks = all.filter((one) => spec.postRenderStrategy === 'nohooks' && eventsOf(one).length > 0);
  let objects = all.filter((one) => !hooks.includes(one));
  for (const renderer of objectsAt(spec, 'postRenderers')) {
    refuseOtherFields(renderer, 'kustomize', scope.place, 'spec.postRenderers[].');
    refuseOtherFields(renderer.kustomize, 'patches images', scope.place, 'spec.postRenderers[].kustomize.');
    const content = { ...picked(renderer.kustomize, 'images'), patches: patchesOf(renderer.kustomize) };
    objects = await kustomized(objects, content, scope);
  }
  return [...hooks, ...objects];
}
