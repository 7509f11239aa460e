/** The transformers of `relocate/`, which run after an overlay's own changes. */
import { at, canonicalJson, equal, groupBy, type JsonObject, type Path } from '../../../base/json';
import { toYaml } from '../../../base/yaml/write';
import { groupOf, identityOf, isKind, type Manifest } from '../../../kube/object/manifest';
import { longestNameOf } from '../../../kube/object/names';
import { isBuiltInGroup } from '../../../kube/schema/resources';
import { alone, constant, type TextPattern } from './choices';
import { isFixed } from './fixed-names';
import { patternOf, type KindField, type Rewrite } from './needs';
import { LOCAL_CONFIG, type OverlayValues } from './overlay-values';
import { byNames, comparedWords, fieldPathOf, hasFieldPath, matcher, pointerOf, positionsOf, targetOf } from './paths';
import type { OverlayPlan } from './plan';
import { expand, type ForeignSelector } from './selectors';

/** kustomize's note that a generated object is to get a hash in its name. */
const NEEDS_HASH = 'internal.config.kubernetes.io/needsHashSuffix';
/** A name with room for a prefix and a suffix of this length is not checked. */
const LONGEST_AFFIXES = 30;
const SPARE = 'opsynthSpare';
// kustomize removes these two annotations at the end, and acts only on the value `enabled`.
/** Marks the objects that `relocate/` has been through. */
const VISITED = 'internal.config.kubernetes.io/allowKindChange';
/** Tells an object whether the overlay adds labels to selectors. */
const LABELLED = 'internal.config.kubernetes.io/allowNameChange';

class Transformers {
  private readonly undone: JsonObject[] = [];
  private readonly before = new Map<Manifest, JsonObject[]>();
  private readonly writes: JsonObject[] = [];
  private readonly labelled = new Map<Manifest, JsonObject[]>();
  private readonly after = new Map<Manifest, JsonObject[]>();

  constructor(private readonly overlayValues: OverlayValues) {}

  public get all(): JsonObject[] {
    // An overlay may list the `relocate/` of several bases, whose transformers must differ in name.
    const metadata = (name: string): JsonObject => ({ name: `${this.overlayValues.name}-${name}` });
    const patches = (name: string, ops: Map<Manifest, JsonObject[]>, annotationSelector?: string): JsonObject[] =>
      [...ops].map(([object, patch], index) => ({
        apiVersion: 'builtin',
        kind: 'PatchTransformer',
        metadata: metadata(`${name}-${index}`),
        target: { ...targetOf(object), annotationSelector },
        // A `test` compares JSON by its bytes. Given YAML, kustomize spells both sides alike.
        // It also trims the patch, so an end mark keeps the last line break of a value.
        patch: `${toYaml(patch)}...`,
      }));
    const replace = (name: string, replacements: JsonObject[]): JsonObject => ({
      apiVersion: 'builtin',
      kind: 'ReplacementTransformer',
      metadata: metadata(name),
      replacements,
    });
    return [
      ...(this.undone.length > 0 ? [replace('undo', this.undone)] : []),
      ...patches('before', this.before),
      replace('relocate', [...this.overlayValues.steps, ...this.writes]),
      ...patches('labelled', this.labelled, `${LABELLED}=added`),
      ...patches('after', this.after),
    ];
  }

  public write(template: TextPattern, select: JsonObject, fieldPath: string, options?: JsonObject): void {
    const source = this.overlayValues.source(this.overlayValues.spotOf(template));
    const target = { select, fieldPaths: [fieldPath], options };
    const last = this.writes.at(-1);
    if (last && equal(last.source, source)) (last.targets as unknown[]).push(target);
    else this.writes.push({ source, targets: [target] });
  }

  public annotate(template: TextPattern, select: JsonObject, key: string): void {
    this.write(template, select, `metadata.annotations.[${key}]`, { create: true });
  }

  public patch(when: 'before' | 'labelled' | 'after', object: Manifest, ...ops: JsonObject[]): void {
    if (!this[when].has(object)) this[when].set(object, []);
    this[when].get(object)!.push(...ops);
  }

  /**
   * Lets an overlay of an overlay list `relocate/` again. Where an earlier run has written a namespace, the one that was built
   * is put back first, so that the texts are recognized. A first run skips this, and so never writes by position.
   */
  public allowRepeats(rewrites: readonly Rewrite[], namespace: string): void {
    const moving = rewrites.filter(({ forced, values }) => !forced && values.some(({ of }) => of === 'namespace'));
    const targets = moving.flatMap(({ holder, path }) =>
      positionsOf(namespace, at(holder, ...path) as string).map((options) => ({
        select: { ...targetOf(holder), annotationSelector: `${VISITED}=relocated` },
        fieldPaths: [fieldPathOf(byNames(holder, path))],
        options,
      })),
    );
    if (targets.length === 0) return;
    this.undone.push({ source: this.overlayValues.source(this.overlayValues.spotOf(constant(namespace))), targets });
    for (const holder of new Set(moving.map((one) => one.holder))) {
      this.annotate(constant('relocated'), targetOf(holder), VISITED);
    }
  }

  /**
   * Writes a text only over the one that was built. If the overlay has changed that, kustomize fails, since we cannot tell
   * what the new one needs. A text that holds nothing but images is left as the overlay has it.
   * @param alike the rewrites of the same text in the items of one list
   */
  public rewrite(alike: readonly Rewrite[]): void {
    const first = alike[0]!;
    const { holder, path, forced, values } = first;
    const text = at(holder, ...path) as string;
    const yields = values.every((value) => 'image' in value) && !forced;
    const list = path.findLastIndex((step) => typeof step === 'number');
    const words = comparedWords(text);
    const all = expand(holder, patternOf(path)).filter((one) =>
      equal(comparedWords(String(at(holder, ...one))), words),
    );
    // Patches reorder lists, so an item is found by its value where that is enough.
    if (!forced && hasFieldPath(path) && list >= Math.max(0, path.length - 2) && all.length === alike.length) {
      const key = path.slice(list + 1);
      if (yields) this.addDecoy(holder, path, text);
      this.write(
        first,
        targetOf(holder),
        fieldPathOf([...patternOf(path.slice(0, list)), matcher(key.join(), text), ...key]),
      );
    } else {
      for (const one of alike) {
        if (yields || !hasFieldPath(path)) this.writeIfUnchanged(one, text);
        else this.write(one, targetOf(holder), fieldPathOf(one.path));
        if (!yields && !forced) this.patch('before', holder, { op: 'test', path: pointerOf(one.path), value: text });
      }
    }
  }

  /** Takes the overlay's labels out of a selector. Where the overlay adds none, a patch of the selector stands. */
  public restore({ holder, path, labels }: ForeignSelector & KindField): void {
    if (!this.labelled.has(holder)) this.annotate(alone({ of: 'labels' }), targetOf(holder), LABELLED);
    for (const [key, value] of Object.entries(labels ?? {})) {
      this.patch('labelled', holder, { op: 'test', path: pointerOf([...path, key]), value });
    }
    this.patch('labelled', holder, { op: 'add', path: pointerOf(path), value: labels ?? {} });
    if (!labels) this.patch('labelled', holder, { op: 'remove', path: pointerOf(path) });
  }

  /** Makes kustomize fail on a name that a prefix and a suffix have made too long. Its message shows the name of the list. */
  public limitName(object: Manifest, most: number): void {
    const list = `name-of-${object.metadata.name.replaceAll('.', '-')}-may-have-at-most-${most}-characters`;
    this.patch(
      'before',
      object,
      { op: 'add', path: `/${list}`, value: [] },
      { op: 'copy', from: '/metadata/name', path: `/${list}/0` },
    );
    this.write(constant(''), targetOf(object), `${list}.[=^\\S{1,${most}}$]`);
    this.patch('after', object, { op: 'remove', path: `/${list}` });
  }

  /** A replacement fails when it matches nothing, so the outermost list gets an item that matches, for a while. */
  private addDecoy(holder: Manifest, path: Path, text: string): void {
    const outer = path.findIndex((step) => typeof step === 'number');
    const list = pointerOf(path.slice(0, outer));
    const value = path
      .slice(outer + 1)
      .reduceRight<unknown>((inner, step) => (typeof step === 'number' ? [inner] : { [step]: inner }), text);
    this.patch('before', holder, { op: 'add', path: `${list}/-`, value });
    this.patch('after', holder, { op: 'remove', path: `${list}/-1` });
  }

  /** Only list items can be picked by their value, so the field is lent to a list. */
  private writeIfUnchanged(rewrite: Rewrite, text: string): void {
    const { holder } = rewrite;
    const [spare, path] = [`${SPARE}${this.after.get(holder)?.length ?? 0}`, pointerOf(rewrite.path)];
    this.patch(
      'before',
      holder,
      { op: 'add', path: `/${spare}`, value: [text] },
      { op: 'copy', from: path, path: `/${spare}/0` },
    );
    this.write(rewrite, targetOf(holder), `${spare}.${matcher('', text)}`);
    // In a list, a move inserts.
    if (typeof rewrite.path.at(-1) === 'number') this.patch('after', holder, { op: 'remove', path });
    this.patch('after', holder, { op: 'move', from: `/${spare}/0`, path }, { op: 'remove', path: `/${spare}` });
  }
}

export function transformersOf(plan: OverlayPlan, overlayValues: OverlayValues): JsonObject[] {
  const transformers = new Transformers(overlayValues);
  const key = ({ holder, path, literals, values, forced }: Rewrite): string =>
    canonicalJson([identityOf(holder), patternOf(path), at(holder, ...path), literals, values, forced]);
  for (const alike of groupBy(plan.rewrites, key).values()) transformers.rewrite(alike);
  transformers.allowRepeats(plan.rewrites, plan.install.namespace);
  for (const selector of plan.selectors) transformers.restore(selector);
  for (const object of plan.objects) {
    const room = longestNameOf(object.kind) - object.metadata.name.length;
    if (room >= 0 && room < LONGEST_AFFIXES && isBuiltInGroup(groupOf(object)) && !isFixed(object, plan.fixedNames)) {
      transformers.limitName(object, longestNameOf(object.kind));
    }
  }
  for (const object of plan.outsiders) {
    const field = isKind(object, 'Namespace') ? 'name' : 'namespace';
    transformers.write(constant(object.metadata[field]!), targetOf(object), `metadata.${field}`);
  }
  // For an overlay that moves the operator with a patch, and not with `namespace`.
  const own = plan.objects.find((object) => isKind(object, 'Namespace') && !plan.outsiders.includes(object));
  if (own) transformers.write(alone({ of: 'namespace' }), targetOf(own), 'metadata.name');
  for (const { kind, name } of plan.fixedNames) {
    transformers.write(constant(name), { kind, name }, 'metadata.name');
    if (/^(Secret|ConfigMap)$/.test(kind)) transformers.annotate(constant('disabled'), { kind, name }, NEEDS_HASH);
  }
  // A patch for every object may have replaced its annotations.
  transformers.annotate(constant('true'), overlayValues.selector, LOCAL_CONFIG);
  return transformers.all;
}
