/** Makes the pods learn from OLM where they run and what they watch, which a bundle cannot know. */
import { listed } from '../../manifest/errors';
import { at, canonicalJson, clone, equal, objectAt, objectsAt, stringAt, type JsonObject } from '../../manifest/json';
import { nameOf, type Manifest } from '../../manifest/manifest';
import { commandLineOf, containersOf, podSpecOf, podTemplateOf } from '../../manifest/pods';
import { TARGET_NAMESPACES } from '../../operator/transforms/watch';
import type { Draft } from './draft';
import { ELSEWHERE, WATCHED } from './views';

/** A value that OLM decides: how it shows in a variant, the pod's field that has it, and the variable that puts it in text. */
interface Setting {
  readonly marker: string;
  readonly fieldPath: string;
  readonly variable: string;
}

const NAMESPACE: Setting = { marker: ELSEWHERE, fieldPath: 'metadata.namespace', variable: 'OLM_INSTALL_NAMESPACE' };
const TARGETS: Setting = { marker: WATCHED, fieldPath: `metadata.annotations['${TARGET_NAMESPACES}']`, variable: 'OLM_TARGET_NAMESPACES' };

/** Whether a Deployment's pods read the namespaces that OLM gives them. */
export function readsTargets(deployment: Manifest): boolean {
  return canonicalJson(podSpecOf(deployment)).includes(TARGET_NAMESPACES);
}

export function followOlm(draft: Draft, followTargets: boolean): void {
  for (const [deployment, copy] of draft.deployments) {
    const tell = (fields: readonly string[], source: string): void => {
      if (fields.length > 0)
        draft.changes.push(`${nameOf(deployment)}: ${listed(fields, 4)} now ${fields.length > 1 ? 'follow' : 'follows'} ${source}`);
    };
    tell(follow(copy, draft.views.elsewhere(deployment), NAMESPACE), 'the namespace that OLM installs into');
    if (followTargets) tell(follow(copy, draft.views.whenWatching(deployment), TARGETS), TARGET_NAMESPACES);
    dropInherited(copy, objectAt(draft.views.built.bundle?.listing, 'metadata', 'annotations') ?? {});
    const lost = Object.keys(copy.metadata.annotations ?? {});
    if (lost.length > 0) {
      const cause = `a ClusterServiceVersion has no place for a Deployment's annotations, so the bundle lacks ${listed(lost, 4)}`;
      draft.warn(deployment, cause, "if they matter, put them on the pods with 'podTemplate'");
    }
  }
}

/** Wherever the twin's containers have the marker, reads the pod's field. Gives the names of what changed. */
function follow(deployment: Manifest, twin: Manifest | undefined, { marker, fieldPath, variable }: Setting): string[] {
  const changed: string[] = [];
  const valueFrom = (): JsonObject => ({ fieldRef: { fieldPath } });
  const expanded = (text: string): string => text.replaceAll(marker, () => `$(${variable})`);
  for (const container of containersOf(deployment)) {
    const other = twin && containersOf(twin).find(({ name }) => name === container.name);
    if (!other) continue;
    const env = objectsAt(container, 'env');
    for (const { name, value } of objectsAt(other, 'env')) {
      if (typeof value !== 'string' || !value.includes(marker)) continue;
      const index = env.findIndex((one) => one.name === name);
      env.splice(index < 0 ? env.length : index, 1, value === marker ? { name, valueFrom: valueFrom() } : { name, value: expanded(value) });
      changed.push(String(name));
    }
    for (const key of ['command', 'args']) {
      const [ours, theirs] = [container, other].map((one) => (at(one, key) ?? []) as unknown[]) as [unknown[], unknown[]];
      if (!theirs.some((word) => String(word).includes(marker))) continue;
      container[key] = merged(ours, theirs, marker).map((word) => (typeof word === 'string' ? expanded(word) : word));
      changed.push(
        ...theirs
          .map(String)
          .filter((word) => word.includes(marker))
          .map((word) => /^-[\w.-]+/.exec(word)?.[0] ?? key),
      );
    }
    const used = [...commandLineOf(container), ...env.map((one) => stringAt(one, 'value') ?? '')].some((text) =>
      text.includes(`$(${variable})`),
    );
    // A variable can be used only by those after it.
    if (used && !env.some(({ name }) => name === variable)) env.unshift({ name: variable, valueFrom: valueFrom() });
    if (env.length > 0) container.env = env;
  }
  return changed;
}

/** Our words, with the twin's marked ones in place of those that set the same flag, or added. */
function merged(ours: readonly unknown[], theirs: readonly unknown[], marker: string): unknown[] {
  const isMarked = (word: unknown): boolean => String(word).includes(marker);
  if (ours.length === theirs.length && marker === ELSEWHERE)
    return ours.map((word, index) => (isMarked(theirs[index]) ? theirs[index] : word));
  const words = [...ours];
  theirs.forEach((word, position) => {
    if (!isMarked(word)) return;
    const flag = /^(-[\w.-]+)=/.exec(String(word))?.[1];
    const index = flag
      ? words.findIndex((one) => one === flag || String(one).startsWith(`${flag}=`))
      : words.indexOf(theirs[position - 1]) + 1 || -1;
    if (index < 0) words.push(word);
    else words.splice(index, words[index] === flag ? 2 : 1, word);
  });
  return words;
}

/** OLM gives the pods its own annotations and the ClusterServiceVersion's, so those of a source bundle must not be fixed in them. */
function dropInherited(deployment: Manifest, inherited: JsonObject): void {
  const metadata = objectAt(podTemplateOf(deployment), 'metadata');
  const annotations = objectAt(metadata, 'annotations');
  if (!metadata || !annotations) return;
  const ofOlm = /^olm\.(targetNamespaces|operatorNamespace|operatorGroup|properties|skipRange)$|^alm-examples/;
  for (const [key, value] of Object.entries(annotations)) if (ofOlm.test(key) || equal(at(inherited, key), value)) delete annotations[key];
  if (Object.keys(annotations).length === 0) delete metadata.annotations;
}

/** The entries of `spec.install.spec.deployments`. */
export function deploymentEntries(draft: Draft): JsonObject[] {
  return [...draft.deployments.values()].map(({ metadata, spec }) => clone({ name: metadata.name, label: metadata.labels, spec }));
}
