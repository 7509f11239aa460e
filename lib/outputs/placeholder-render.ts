/**
 * Finds the fields that hold the operator's namespace, for the outputs that let someone else choose it. The operator is
 * rendered into a placeholder namespace that its source does not mention, and the placeholder then marks those fields.
 */
import type { Path } from '../base/json';
import { remembered } from '../base/remember';
import { identityOf, type Manifest } from '../kube/object/manifest';
import { visitText } from '../kube/object/text';
import type { Renderable, Rendering } from '../operator/pipeline/rendering';
import { yamlOf } from './output';

const unusedPrefixOf = remembered((objects: readonly Manifest[]): string => {
  for (let serial = 0; ; serial++) {
    const prefix = `opsynth${serial}mark`;
    if (!objects.some((object) => yamlOf(object).includes(prefix))) return prefix;
  }
});

/** A prefix for placeholders that occurs nowhere in the install's objects. */
export function markPrefixOf({ objects }: Rendering): string {
  return unusedPrefixOf(objects);
}

/** The placeholder namespace. Its name is valid, so that an operator can be rendered into it. */
function placeholderOf(base: Rendering): string {
  return `${markPrefixOf(base)}0x`;
}

const placeholderRenderer = remembered((operator: Renderable) =>
  remembered((base: Rendering) => operator.render({ namespace: placeholderOf(base), unchecked: true })),
);

/** An install in the placeholder namespace, without the warnings of its checks. All outputs of `base` share it. */
export function inPlaceholder(operator: Renderable, base: Rendering): Rendering {
  return placeholderRenderer(operator)(base);
}

/** An object among those of another install, by identity. That install gives a namespace to objects that had none. */
export function counterpartAmong(
  objects: ReadonlyMap<string, Manifest>,
  object: Manifest,
  namespace: string,
): Manifest | undefined {
  const placed = { ...object, metadata: { namespace, ...object.metadata } };
  return objects.get(identityOf(object)) ?? objects.get(identityOf(placed));
}

/** An install in the placeholder namespace, paired object by object with the install as it is built. */
export class PlaceholderRender {
  /** The placeholder. */
  public readonly namespace: string;
  private readonly counterparts: ReadonlyMap<string, Manifest>;

  constructor(
    private readonly base: Rendering,
    render: (namespace: string) => Rendering | undefined,
  ) {
    this.namespace = placeholderOf(base);
    const objects = render(this.namespace)?.objects ?? [];
    this.counterparts = new Map(objects.map((object) => [this.plain(identityOf(object)), object]));
  }

  /** A text of the other install, with the namespace that the operator is built for. */
  public plain(text: string): string {
    return text.replaceAll(this.namespace, this.base.namespace);
  }

  /** An object as it is in the other install. */
  public counterpart(object: Manifest): Manifest | undefined {
    return counterpartAmong(this.counterparts, object, this.base.namespace);
  }

  /** The strings of an object's counterpart that hold the placeholder, apart from its own name and namespace. */
  public placesIn(object: Manifest): { readonly path: Path; readonly text: string }[] {
    const places: { path: Path; text: string }[] = [];
    const counterpart = this.counterpart(object);
    if (!counterpart) return places;
    visitText(counterpart, (text, path) => {
      const isOwn = path[0] === 'metadata' && path.length === 2;
      if (!isOwn && text.includes(this.namespace)) places.push({ path: [...path], text });
    });
    return places;
  }
}
