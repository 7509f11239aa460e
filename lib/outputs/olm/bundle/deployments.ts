/** Makes the pods learn from OLM where they run and what they watch, which a bundle cannot know. */
import {
  at,
  canonicalJson,
  clone,
  equal,
  listAt,
  objectAt,
  objectsAt,
  stringAt,
  type JsonObject,
} from '../../../base/json';
import { listed } from '../../../base/words';
import { nameOf, type Manifest } from '../../../kube/object/manifest';
import { commandLineOf, containersOf, podSpecOf, podTemplateOf } from '../../../kube/workloads/pods';
import { TARGET_NAMESPACES } from '../../../operator/stages/scope/watch';
import type { PlaceholderRender } from '../../placeholder-render';
import type { BundleDraft } from './draft';
import { WATCHED } from './views';

/** A value that OLM decides: how it shows in a variant, the pod's field that has it, and the variable that puts it in text. */
interface Setting {
  readonly marker: string;
  readonly fieldPath: string;
  readonly variable: string;
  /** Where in our words, or variables' values, a marked one of the variant goes; -1 for nowhere. */
  readonly placeOf: (word: string, position: number, ours: readonly unknown[], theirs: readonly unknown[]) => number;
}

/** Replaces the namespace only where the text still holds it. */
function namespaceSetting(placeholder: PlaceholderRender): Setting {
  const placeOf = (word: string, position: number, ours: readonly unknown[]): number => {
    const before = placeholder.plain(word);
    return ours[position] === before ? position : ours.indexOf(before);
  };
  return { marker: placeholder.namespace, fieldPath: 'metadata.namespace', variable: 'OLM_INSTALL_NAMESPACE', placeOf };
}

/** A watch flag replaces ours, in either spelling, or is added. */
const TARGETS: Setting = {
  marker: WATCHED,
  fieldPath: `metadata.annotations['${TARGET_NAMESPACES}']`,
  variable: 'OLM_TARGET_NAMESPACES',
  placeOf: (word, position, ours, theirs) => {
    const flag = flagOf(word);
    if (!flag) return ours.length === theirs.length ? position : ours.length;
    const index = ours.findIndex((one) => flagOf(String(one)) === flag);
    return index < 0 ? ours.length : index;
  },
};

function flagOf(word: string): string | undefined {
  return /^-[\w.-]+(?==|$)/.exec(word)?.[0];
}

/** Whether a Deployment's pods read the namespaces that OLM gives them. */
export function readsTargets(deployment: Manifest): boolean {
  return canonicalJson(podSpecOf(deployment)).includes(TARGET_NAMESPACES);
}

export function followOlm(draft: BundleDraft, followTargets: boolean): void {
  const home = namespaceSetting(draft.views.placeholder);
  for (const [deployment, copy] of draft.deployments) {
    const tell = (fields: readonly string[], source: string): void => {
      if (fields.length > 0) {
        draft.changes.push(
          `${nameOf(deployment)}: ${listed(fields, 4)} ${fields.length > 1 ? 'are' : 'is'} set from ${source}`,
        );
      }
    };
    if (followTargets) tell(follow(copy, draft.views.whenWatching(deployment), TARGETS), TARGET_NAMESPACES);
    tell(follow(copy, draft.views.placeholder.counterpart(deployment), home), 'the namespace that OLM installs into');
    dropInherited(copy, objectAt(draft.views.built.bundle?.listing, 'metadata', 'annotations') ?? {});
    const lost = Object.keys(copy.metadata.annotations ?? {});
    if (lost.length > 0) {
      const cause = `a ClusterServiceVersion cannot hold a Deployment's annotations, so the bundle lacks ${listed(lost, 4)}`;
      draft.warn(
        'olm-deployment-annotations-dropped',
        deployment,
        cause,
        "if they are needed, put them on the pods with 'podTemplate'",
      );
    }
  }
}

/** Wherever the counterpart's containers have the marker, reads the pod's field. Gives the names of what changed. */
function follow(
  deployment: Manifest,
  counterpart: Manifest | undefined,
  { marker, fieldPath, variable, placeOf }: Setting,
): string[] {
  const changed: string[] = [];
  const valueFrom = (): JsonObject => ({ fieldRef: { fieldPath } });
  const isMarked = (text: unknown): text is string => typeof text === 'string' && text.includes(marker);
  const expanded = (text: string): string => text.replaceAll(marker, () => `$(${variable})`);
  for (const container of containersOf(deployment)) {
    const other = counterpart && containersOf(counterpart).find(({ name }) => name === container.name);
    const env = objectsAt(container, 'env');
    for (const { name, value } of objectsAt(other, 'env')) {
      const index = env.findIndex((one) => one.name === name);
      if (!isMarked(value) || placeOf(value, 0, [env[index]?.value], [value]) < 0) continue;
      env[index < 0 ? env.length : index] =
        value === marker ? { name, valueFrom: valueFrom() } : { name, value: expanded(value) };
      changed.push(String(name));
    }
    for (const key of ['command', 'args']) {
      const [ours, theirs] = [listAt(container, key), listAt(other, key)];
      theirs.forEach((word, position) => {
        const index = isMarked(word) ? placeOf(word, position, ours, theirs) : -1;
        if (index < 0) return;
        const flag = flagOf(String(word));
        ours.splice(index, flag && ours[index] === flag ? 2 : 1, expanded(String(word)));
        container[key] = ours;
        changed.push(flag ?? `${key}[${index}]`);
      });
    }
    const texts = [...commandLineOf(container), ...env.map((one) => stringAt(one, 'value') ?? '')];
    const needed = texts.some((text) => text.includes(`$(${variable})`)) && !env.some(({ name }) => name === variable);
    // A variable can be used only by those after it.
    if (needed) env.unshift({ name: variable, valueFrom: valueFrom() });
    if (env.length > 0) container.env = env;
  }
  return changed;
}

/** OLM gives the pods its own annotations and the ClusterServiceVersion's, so those of a source bundle must not be fixed in them. */
function dropInherited(deployment: Manifest, inherited: JsonObject): void {
  const metadata = objectAt(podTemplateOf(deployment), 'metadata');
  const annotations = objectAt(metadata, 'annotations');
  if (!metadata || !annotations) return;
  const ofOlm = /^olm\.(targetNamespaces|operatorNamespace|operatorGroup|properties|skipRange)$|^alm-examples/;
  for (const [key, value] of Object.entries(annotations)) {
    if (ofOlm.test(key) || equal(at(inherited, key), value)) delete annotations[key];
  }
  if (Object.keys(annotations).length === 0) delete metadata.annotations;
}

/** The entries of `spec.install.spec.deployments`. */
export function deploymentEntries(draft: BundleDraft): JsonObject[] {
  return [...draft.deployments.values()].map(({ metadata, spec }) =>
    clone({ name: metadata.name, label: metadata.labels, spec }),
  );
}
