/** Works out what must follow an overlay's namespace, names, labels and images, and by which of kustomize's means. */
import { at, formatPath, objectAt, setKey, type JsonObject, type Path } from '../../../base/json';
import { formatImage } from '../../../kube/image-reference';
import { imageHintsOf, imagesOf, repositoriesOf } from '../../../kube/images/images';
import type { ImageSite } from '../../../kube/images/site';
import { clientConfigsOf, copyOf, groupOf, isCrd, isKind, nameOf, type Manifest } from '../../../kube/manifest';
import { isBinding } from '../../../kube/rbac/rules';
import { Targets, type Reference } from '../../../kube/references';
import { isBuiltInGroup } from '../../../kube/resources';
import { isCommandLine, isVariable, visitText } from '../../../kube/text';
import type { Rendering } from '../../../operator/rendering';
import { markPrefixOf, type Elsewhere } from '../../elsewhere';
import { fixedNamesOf, isNeverRenamed, type FixedName } from './fixed-names';
import { expand, foreignSelectorsOf, type ForeignSelector } from './selectors';
import { ValueMarks, type Template } from './values';

/** A field of all objects of one kind. */
export interface Field {
  readonly holder: Manifest;
  readonly path: Path;
}

/** A string that `relocate/` writes anew. */
export interface Rewrite extends Field, Template {
  /** Whether kustomize's own `namespace` writes the field too, so that it need not hold what was built. */
  readonly forced: boolean;
}

/** Something that an overlay may leave stale. */
export interface Limit {
  readonly place: string;
  readonly cause: string;
  /** Whether it is known to break, and not just suspected. */
  readonly certain: boolean;
}

export class OverlayPlan {
  /** The fields that kustomize's name references can keep up to date, with the kind that each names. */
  public readonly nameFields: (Field & Pick<Reference, 'kind' | 'group'>)[] = [];
  /** The fields that hold one whole image. */
  public readonly imageFields: Field[] = [];
  public readonly rewrites: Rewrite[] = [];
  public readonly selectors: (ForeignSelector & Field)[] = [];
  /** The objects of other namespaces, and those Namespaces. */
  public readonly outsiders: Manifest[] = [];
  public readonly fixedNames: readonly FixedName[];
  public readonly limits: Limit[] = [];
  private readonly marks: ValueMarks;
  private readonly targets: Targets;
  /** The same objects in the placeholder namespace, which is how marked texts name them. */
  private readonly twins: Targets;
  private readonly repositories: ReadonlySet<string>;
  private readonly held: ReadonlySet<string>;

  /** @param objects those of one base: the whole install, or a part of it */
  constructor(
    public readonly install: Rendering,
    public readonly objects: readonly Manifest[],
    private readonly elsewhere: Elsewhere,
  ) {
    this.marks = new ValueMarks(markPrefixOf(install));
    this.targets = new Targets([...objects, ...install.objects]);
    this.twins = new Targets(install.objects.map((object) => elsewhere.twinOf(object) ?? object));
    this.repositories = repositoriesOf(install.objects);
    this.held = new Set(objects.map(nameOf));
    this.fixedNames = fixedNamesOf(install, this.targets);
    for (const object of objects) this.add(object);
  }

  private add(object: Manifest): void {
    const marked = this.withNamespaceMarked(object);
    // Both kinds of setter keep the text that they were made from, so images are looked for once names are set.
    const settled = this.markNames(object, marked);
    this.markImages(object, marked);
    visitText(marked, (text, path) => {
      if (!this.marks.within(text) || settled.has(formatPath(path))) return;
      const template = this.marks.templateOf(text, (part) => this.elsewhere.plain(part));
      const forced = isSetByNamespace(object, path);
      if (template.values.length > 0) this.rewrites.push({ holder: object, path: [...path], ...template, forced });
    });
    for (const selector of foreignSelectorsOf(object, this.install.objects))
      this.selectors.push({ ...selector, holder: object });
    const namespace = isKind(object, 'Namespace') ? object.metadata.name : object.metadata.namespace;
    if (namespace && namespace !== this.install.namespace) this.outsiders.push(object);
    this.checkEncoded(object);
  }

  private limit(object: Manifest, path: Path, cause: string, certain = false): void {
    this.limits.push({ place: `${nameOf(object)} ${formatPath(path)}`, cause, certain });
  }

  private withNamespaceMarked(object: Manifest): Manifest {
    const copy = copyOf(object);
    for (const { path, text } of this.elsewhere.placesIn(object)) {
      if (this.elsewhere.plain(text) === at(object, ...path)) setAt(copy, path, text);
      else if (at(object, ...path) === undefined && path.at(-1) === 'namespace') continue;
      else this.limit(object, path, 'a build for another namespace has another value here');
    }
    return copy;
  }

  /** Gives the paths of the namespaces that kustomize sets along with a name. */
  private markNames(object: Manifest, marked: Manifest): Set<string> {
    const settled = new Set<string>();
    const plain = (text: string): string => this.elsewhere.plain(text);
    const references = this.twins.referencesIn(marked);
    for (const reference of references) {
      const { path, kind, namespace } = reference;
      const name = plain(reference.name);
      const target = this.targets.of({ ...reference, name, namespace: namespace && plain(namespace) });
      const beside = [...path.slice(0, -1), 'namespace'];
      if (isSetByNamespace(object, beside) && reference.qualified && !this.marks.within(namespace!)) {
        this.rewrites.push({ holder: object, path: beside, literals: [namespace!], values: [], forced: true });
      }
      if (target && this.held.has(nameOf(target)) && isBuiltIn(object, reference)) {
        const together = !object.metadata.namespace || object.metadata.namespace === target.metadata.namespace;
        if (together && !isSetByNamespace(object, beside)) settled.add(formatPath(beside));
      } else if (target ? this.keepsName(target) : !/^(Secret|ConfigMap)$/.test(kind)) {
        continue;
      } else if (reference.certainty === 'possible') {
        this.limit(object, path, `'${name}' may mean ${nameOf(target!)}, and gets no prefix or suffix`);
      } else if (this.suitsNameReference(object, reference, target, references)) {
        this.nameFields.push({ holder: object, path, kind, group: target ? groupOf(target) : '' });
      } else if (target) {
        reference.setName(this.marks.markFor({ of: 'prefix' }) + name + this.marks.markFor({ of: 'suffix' }));
      }
    }
    return settled;
  }

  private keepsName(object: Manifest): boolean {
    return (
      isNeverRenamed(object) ||
      this.fixedNames.some(({ kind, name }) => kind === object.kind && name === object.metadata.name)
    );
  }

  /** A name reference changes every value of its field that is the name of such an object, if that is within its holder's reach. */
  private suitsNameReference(
    holder: Manifest,
    reference: Reference,
    target: Manifest | undefined,
    all: readonly Reference[],
  ): boolean {
    const { path, kind, inText } = reference;
    if (inText || isVariable(path) || isCommandLine(path) || isBinding(holder) || path[0] === 'data') return false;
    if (!target) return true;
    // kustomize takes an unknown kind with no namespace to be in 'default'.
    const isGlobal = (object: Manifest): boolean => !object.metadata.namespace && isBuiltInGroup(groupOf(object));
    const reaches = isGlobal(holder) || isGlobal(target) || holder.metadata.namespace === target.metadata.namespace;
    const meant = new Set(all.filter((one) => one.kind === kind).map((one) => formatPath(one.path)));
    const hitsOthers = expand(holder, patternOf(path)).some(
      (other) =>
        !meant.has(formatPath(other)) &&
        this.targets.named(String(at(holder, ...other))).some((one) => one.kind === kind),
    );
    return reaches && !hitsOthers && this.held.has(nameOf(target));
  }

  private markImages(object: Manifest, marked: Manifest): void {
    for (const site of imagesOf(marked, this.repositories)) {
      const { path, image, split } = site;
      const whole = formatImage(image);
      // A new tag would be added to a name whose tag is set elsewhere.
      const isComplete = site.certainty === 'certain' || (image.tag ?? image.digest) !== undefined;
      if (this.marks.within(whole)) continue;
      if (!isComplete || (split && !splitsInTwo(marked, site))) {
        this.limit(object, path, `'images' does not reach ${whole}, whose parts are set apart`);
      } else if (split) {
        site.set({
          path: this.marks.markFor({ of: 'repository', image: whole }),
          tag: this.marks.markFor({ of: 'tag', image: whole }),
        });
      } else if (at(object, ...path) !== whole) {
        site.set({ path: this.marks.markFor({ of: 'image', image: whole }) });
      } else if (!/^(initC|c)ontainers$/.test(String(path.at(-3))) || path.at(-1) !== 'image') {
        this.imageFields.push({ holder: object, path });
      }
    }
    for (const { path } of isCrd(object) ? [] : imageHintsOf(object)) {
      this.limit(object, path, "it may name an image or a registry, which 'images' does not reach");
    }
  }

  /** kustomize cannot look inside base64. */
  private checkEncoded(object: Manifest): void {
    for (const [key, value] of Object.entries((isKind(object, 'Secret') && objectAt(object, 'data')) || {})) {
      const decoded = {
        ...object,
        data: undefined,
        stringData: { [key]: Buffer.from(String(value), 'base64').toString() },
      };
      const target = this.targets
        .referencesIn(decoded)
        .filter(({ path, certainty }) => path[0] === 'stringData' && certainty !== 'possible')
        .map((reference) => this.targets.of(reference))
        .find(Boolean);
      if (target)
        this.limit(
          object,
          ['data', key],
          `it refers to ${nameOf(target)} in base64, which kustomize cannot change`,
          true,
        );
    }
  }
}

function setAt(object: JsonObject, path: Path, value: string): void {
  setKey(at(object, ...path.slice(0, -1)) as JsonObject, String(path.at(-1)), value);
}

/** The path with `*` for each index. */
export function patternOf(path: Path): string[] {
  return path.map((step) => (typeof step === 'number' ? '*' : step));
}

/** The references that kustomize knows, and whose namespace it keeps right as well. */
function isBuiltIn(holder: Manifest, { path, inText }: Reference): boolean {
  return !inText && (isBinding(holder) ? path[0] !== 'metadata' : path[0] === 'webhooks' && path.at(-2) === 'service');
}

/** The fields that an overlay's `namespace` sets, whatever they held. */
function isSetByNamespace(holder: Manifest, path: Path): boolean {
  if (path.at(-1) !== 'namespace') return false;
  return isBinding(holder)
    ? at(holder, ...path.slice(0, -1), 'name') === 'default'
    : path[0] === 'spec' && clientConfigsOf(holder).length > 0;
}

/** Whether an image has its whole name in one field, and a tag alone in another. */
function splitsInTwo(object: Manifest, { path, image }: ImageSite): boolean {
  const { tag, digest, ...name } = image;
  const field = String(at(object, ...path));
  return tag !== undefined && digest === undefined && field.replace(/^-[^=]*=/, '') === formatImage(name);
}
