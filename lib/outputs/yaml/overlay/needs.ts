/** Works out what in an object must follow an overlay's namespace, names, labels and images, and by which of kustomize's means. */
import type { Place } from '../../../base/errors';
import { at, formatPath, objectAt, setKey, type JsonObject, type Path } from '../../../base/json';
import { formatImage } from '../../../kube/images/image-reference';
import { imageHintsOf, imagesOf } from '../../../kube/images/images';
import type { ImageSite } from '../../../kube/images/site';
import { about } from '../../../kube/object/about';
import { clientConfigsOf, copyOf, groupOf, isCrd, isKind, nameOf, type Manifest } from '../../../kube/object/manifest';
import { isCommandLine, isVariable, visitText } from '../../../kube/object/text';
import { isBinding, isRole } from '../../../kube/rbac/rules';
import type { Reference, Targets } from '../../../kube/references/references';
import { isBuiltInGroup } from '../../../kube/schema/resources';
import type { Rendering } from '../../../operator/pipeline/rendering';
import type { PlaceholderRender } from '../../placeholder-render';
import type { TextPattern, ValueMarks } from './choices';
import { isFixed, isNeverRenamed, type FixedName } from './fixed-names';
import { expand, foreignSelectorsOf, type ForeignSelector } from './selectors';

/** A field of all objects of one kind. */
export interface KindField {
  readonly holder: Manifest;
  readonly path: Path;
}

/** A string that `relocate/` writes anew. */
export interface Rewrite extends KindField, TextPattern {
  /** Whether kustomize's own `namespace` writes the field too, so that it need not hold what was built. */
  readonly forced: boolean;
}

/** Something that an overlay may leave stale. */
export interface Limit extends Place {
  readonly cause: string;
  /** Whether it is known to break, and not just suspected. */
  readonly certain: boolean;
}

export interface Needs {
  /** The fields that kustomize's name references can keep up to date, with the kind that each names. */
  readonly nameFields: (KindField & Pick<Reference, 'kind' | 'group'>)[];
  /** The fields that hold one whole image. */
  readonly imageFields: KindField[];
  readonly rewrites: Rewrite[];
  readonly selectors: (ForeignSelector & KindField)[];
  readonly limits: Limit[];
  /** The objects whose names it gives to a program. A role's rules tell a program nothing. */
  readonly tells: Manifest[];
  /** The objects that it names, and whether each was in its base. kustomize follows a name only within one build. */
  readonly beside: Map<string, boolean>;
}

/** What is known of one install, whichever of its objects a base holds. */
export interface Facts {
  readonly install: Rendering;
  readonly placeholder: PlaceholderRender;
  readonly marks: ValueMarks;
  readonly targets: Targets;
  /** The same objects in the placeholder namespace, which is how marked texts name them. */
  readonly counterparts: Targets;
  readonly repositories: ReadonlySet<string>;
  readonly fixedNames: readonly FixedName[];
  readonly workloads: readonly Manifest[];
}

/** @param held the `nameOf` each object of its base */
export function needsOf(object: Manifest, facts: Facts, held: ReadonlySet<string>): Needs {
  return new Inspection(facts, held).of(object);
}

class Inspection {
  private readonly needs: Needs = {
    nameFields: [],
    imageFields: [],
    rewrites: [],
    selectors: [],
    limits: [],
    tells: [],
    beside: new Map(),
  };

  constructor(
    private readonly facts: Facts,
    private readonly held: ReadonlySet<string>,
  ) {}

  public of(object: Manifest): Needs {
    const { marks, placeholder, workloads } = this.facts;
    const marked = this.withNamespaceMarked(object);
    // Both kinds of setter keep the text that they were made from, so images are looked for once names are set.
    const settled = this.markNames(object, marked);
    this.markImages(object, marked);
    visitText(marked, (text, path) => {
      if (!marks.within(text) || settled.has(formatPath(path))) return;
      const template = marks.templateOf(text, (part) => placeholder.plain(part));
      const forced = isSetByNamespace(object, path);
      if (template.values.length > 0) {
        this.needs.rewrites.push({ holder: object, path: [...path], ...template, forced });
      }
    });
    for (const selector of foreignSelectorsOf(object, workloads)) {
      this.needs.selectors.push({ ...selector, holder: object });
    }
    this.checkEncoded(object);
    const isShared = !object.metadata.namespace && !isKind(object, 'Namespace');
    if (isShared && marks.within(placeholder.counterpart(object)?.metadata.name ?? '')) {
      const cause = 'it keeps the namespace that it was built for, so give each install in one cluster its own prefix';
      this.limit(object, ['metadata', 'name'], cause);
    }
    return this.needs;
  }

  private isBeside(target: Manifest): boolean {
    const name = nameOf(target);
    this.needs.beside.set(name, this.held.has(name));
    return this.held.has(name);
  }

  private limit(object: Manifest, path: Path, cause: string, certain = false): void {
    this.needs.limits.push({ ...about(object, path), cause, certain });
  }

  private withNamespaceMarked(object: Manifest): Manifest {
    const copy = copyOf(object);
    for (const { path, text } of this.facts.placeholder.placesIn(object)) {
      if (this.facts.placeholder.plain(text) === at(object, ...path)) setAt(copy, path, text);
      else if (at(object, ...path) === undefined && path.at(-1) === 'namespace') continue;
      else this.limit(object, path, 'a build for another namespace has another value here');
    }
    return copy;
  }

  /** Gives the paths of the namespaces that kustomize sets along with a name. */
  private markNames(object: Manifest, marked: Manifest): Set<string> {
    const settled = new Set<string>();
    const plain = (text: string): string => this.facts.placeholder.plain(text);
    const references = this.facts.counterparts.referencesIn(marked);
    for (const reference of references) {
      const { path, kind, namespace } = reference;
      const name = plain(reference.name);
      const target = this.facts.targets.of({ ...reference, name, namespace: namespace && plain(namespace) });
      if (target && !isRole(object)) this.needs.tells.push(target);
      const beside = [...path.slice(0, -1), 'namespace'];
      if (isSetByNamespace(object, beside) && reference.qualified && !this.facts.marks.within(namespace!)) {
        this.needs.rewrites.push({ holder: object, path: beside, literals: [namespace!], values: [], forced: true });
      }
      if (target && isBuiltIn(object, reference) && this.isBeside(target)) {
        const together = !object.metadata.namespace || object.metadata.namespace === target.metadata.namespace;
        if (together && !isSetByNamespace(object, beside)) settled.add(formatPath(beside));
      } else if (target ? this.keepsName(target) : !/^(Secret|ConfigMap)$/.test(kind)) {
        continue;
      } else if (reference.certainty === 'possible') {
        this.limit(object, path, `'${name}' may mean ${nameOf(target!)}, and gets no prefix or suffix`);
      } else if (this.suitsNameReference(object, reference, target, references)) {
        this.needs.nameFields.push({ holder: object, path, kind, group: target ? groupOf(target) : '' });
      } else if (target) {
        reference.setName(
          this.facts.marks.markFor({ of: 'prefix' }) + name + this.facts.marks.markFor({ of: 'suffix' }),
        );
      }
    }
    return settled;
  }

  private keepsName(object: Manifest): boolean {
    return isNeverRenamed(object) || isFixed(object, this.facts.fixedNames);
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
        this.facts.targets.named(String(at(holder, ...other))).some((one) => one.kind === kind),
    );
    return reaches && !hitsOthers && this.isBeside(target);
  }

  private markImages(object: Manifest, marked: Manifest): void {
    for (const site of imagesOf(marked, this.facts.repositories)) {
      const { path, image, split } = site;
      const whole = formatImage(image);
      // A new tag would be added to a name whose tag is set elsewhere.
      const isComplete = site.certainty === 'certain' || (image.tag ?? image.digest) !== undefined;
      if (this.facts.marks.within(whole)) continue;
      if (!isComplete || (split && !splitsInTwo(marked, site))) {
        this.limit(object, path, `'images' does not reach ${whole}, whose parts are set apart`);
      } else if (split) {
        site.set({
          path: this.facts.marks.markFor({ of: 'repository', image: whole }),
          tag: this.facts.marks.markFor({ of: 'tag', image: whole }),
        });
      } else if (at(object, ...path) !== whole) {
        site.set({ path: this.facts.marks.markFor({ of: 'image', image: whole }) });
      } else if (!/^(initC|c)ontainers$/.test(String(path.at(-3))) || path.at(-1) !== 'image') {
        this.needs.imageFields.push({ holder: object, path });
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
      const target = this.facts.targets
        .referencesIn(decoded)
        .filter(({ path, certainty }) => path[0] === 'stringData' && certainty !== 'possible')
        .map((reference) => this.facts.targets.of(reference))
        .find(Boolean);
      if (target) {
        this.limit(
          object,
          ['data', key],
          `it refers to ${nameOf(target)} in base64, which kustomize cannot change`,
          true,
        );
      }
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
