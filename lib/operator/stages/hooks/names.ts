/** A Job's pods cannot be changed, so kubectl can apply a new version of a hook only under a new name. */
import { sha256 } from '../../../base/hash';
import { canonicalJson } from '../../../base/json';
import type { Warn } from '../../../diagnostics/warning';
import { about } from '../../../kube/object/about';
import { edited, isCrd, isKind, nameOf, type Manifest } from '../../../kube/object/manifest';
import { fitName } from '../../../kube/object/names';
import { escapeRegExp } from '../../../kube/object/text';
import { isReplacedHook } from '../../../kube/ordering/hooks';
import { referencesOf, Targets } from '../../../kube/references/references';

/**
 * Ends each hook's name in a hash of its spec and of the ConfigMaps that it reads.
 * @param built the install as it is built. Its hashes are those of every other install too, so that outputs can pair them.
 */
export function withHooksNamed(
  objects: readonly Manifest[],
  built: readonly Manifest[],
  warn: Warn,
): readonly Manifest[] {
  if (!objects.some(isReplacedHook)) return objects;
  const targets = new Targets(built);
  return objects.map((object) => {
    if (!isReplacedHook(object)) return object;
    const { name } = object.metadata;
    const hooks = targets.named(name).filter(({ kind }) => kind === object.kind);
    const waiter = built.find((other) => !hooks.includes(other) && waitsFor(other, object));
    if (waiter) {
      warn({
        id: 'hook-order',
        ...about(object),
        cause: `${nameOf(waiter)} names this hook, so it keeps its name, and kubectl cannot apply a change to it`,
        remedy: 'with kubectl, delete it before you apply a new version; Helm, Argo CD and Flux replace it',
      });
      return object;
    }
    const scripts = hooks
      .flatMap(referencesOf)
      .flatMap((reference) => targets.of(reference) ?? [])
      .filter((one) => isKind(one, 'ConfigMap'));
    const end = `-${sha256(canonicalJson([...hooks.map(({ spec }) => spec), ...scripts.map(({ data }) => data ?? {})])).slice(0, 8)}`;
    return name.endsWith(end)
      ? object
      : edited(object, ({ metadata }) => (metadata.name = fitName(name, 63 - end.length) + end));
  });
}

/** As in `kubectl wait job/NAME`, a selector on `job-name`, or a rule with `resourceNames`. */
function waitsFor(other: Manifest, { kind, metadata: { name } }: Manifest): boolean {
  if (isCrd(other) || isKind(other, 'Secret')) return false;
  const text = JSON.stringify({ ...other, kind: '', metadata: '' });
  if (!text.includes(name)) return false;
  const inWords = new RegExp(`(?<![\\w-])${kind}(s|-name|-wr|s?\\.batch)?\\W{1,4}${escapeRegExp(name)}(?![\\w-])`, 'i');
  return inWords.test(text) || referencesOf(other).some((one) => one.kind === kind && one.name === name);
}
