/** Where one object names another. Stages, outputs and review all ask here. */
import { groupBy, isObject, setKey, stringAt, type JsonObject, type Path } from '../../base/json';
import { groupOf, type Manifest } from '../object/manifest';
import { escapeRegExp, visitText } from '../object/text';
import { knownKind } from '../schema/resources';
import { byName } from './by-name';
import { inField } from './fields';
import { inText } from './in-text';
import type { Match, Span, StringField } from './match';

export interface Reference {
  /** The string that holds the name. */
  readonly path: Path;
  /** Where in that string the name stands. */
  readonly span: Span;
  /** Whether the string holds more than the name. */
  readonly inText: boolean;
  readonly kind: string;
  /** Undefined for a kind that is not well known, where the reference does not give its group. */
  readonly group?: string;
  readonly name: string;
  /** The one that the reference gives, else its holder's. Undefined for a cluster-scoped kind, or where neither has one. */
  readonly namespace?: string;
  /** Whether the reference itself gives the namespace. */
  readonly qualified: boolean;
  /** Whether the holder does its work while there is no such object, as a binding does, or an optional volume. */
  readonly optional: boolean;
  /**
   * `likely` is a guess from what a flag, a variable or a custom resource's field is called. One string may give several
   * guesses, so trust one only if there is such an object. `possible` is a setting whose value is a known object's name,
   * with nothing to say that it means that object.
   */
  readonly certainty: 'certain' | 'likely' | 'possible';
  /** Whether the holder has the object made, as a Certificate does its Secret. */
  readonly creates: boolean;
  /** Whether the string also names objects of other kinds, as in a rule on several resources. `setName` then adds a name. */
  readonly ambiguous: boolean;
  /** Changes the holder in place. */
  readonly setName: (name: string) => void;
  /** Changes the holder in place. Absent where the reference cannot give a namespace. */
  readonly setNamespace?: (namespace: string) => void;
}

/** In the order of the object's fields. A pod that names no account has no reference to `default`. */
export function referencesOf(object: Manifest): Reference[] {
  return find(object);
}

function find(object: Manifest, known?: Targets): Reference[] {
  const references: Reference[] = [];
  visitText(
    object,
    (text, path, parent) => {
      if (text === '') return;
      const site = { text, path, parent };
      const inFields = inField(object, site);
      const matches = inFields.length > 0 ? inFields : inWords(object, site, known);
      if (matches.length === 0) return;
      const kept = { ...site, path: [...path] };
      const edit = editorOf(kept);
      for (const match of matches) references.push(referenceOf(object, kept, match, edit));
    },
    (key, path) => path.length === 0 && key === 'status',
  );
  return references;
}

function inWords(object: Manifest, site: StringField, known?: Targets): Match[] {
  const found = inText(site);
  if (!known) return found;
  const taken = new Set(found.flatMap(({ span, namespaceSpan }) => [span?.[0], namespaceSpan?.[0]]));
  return [...found, ...byName(object, site, (name) => known.named(name)).filter(({ span }) => !taken.has(span?.[0]))];
}

type Edit = (span: Span, text: string) => void;

/** Spans stay those of the first text, however many of its parts have been replaced. */
function editorOf({ text, path, parent }: StringField): Edit {
  const edits = new Map<number, [end: number, text: string]>();
  return ([from, to], replacement) => {
    edits.set(from, [to, replacement]);
    let [result, done] = ['', 0];
    for (const [start, [end, part]] of [...edits].sort(([a], [b]) => a - b)) {
      result += text.slice(done, start) + part;
      done = end;
    }
    setKey(parent as JsonObject, String(path.at(-1)), result + text.slice(done));
  };
}

function referenceOf(holder: Manifest, { text, path, parent }: StringField, match: Match, edit: Edit): Reference {
  const { kind, span = [0, text.length], namespaceSpan, namespaceKey, ambiguous = false } = match;
  const known = knownKind(kind, match.group);
  const given = namespaceSpan ? text.slice(...namespaceSpan) : namespaceKey && stringAt(parent, namespaceKey);
  const namespaced = known?.namespaced ?? true;
  const add = (name: string): void => void (Array.isArray(parent) && !parent.includes(name) && parent.push(name));
  const setNamespace = namespaceSpan
    ? (namespace: string): void => edit(namespaceSpan, namespace)
    : namespaceKey && isObject(parent)
      ? (namespace: string): void => setKey(parent, namespaceKey, namespace)
      : undefined;
  return {
    path,
    span,
    inText: span[1] - span[0] < text.length,
    kind,
    group: match.group ?? known?.group,
    name: text.slice(...span),
    namespace: namespaced ? given || (match.namespace ?? holder.metadata.namespace) : undefined,
    qualified: namespaced && !!given,
    optional: match.optional ?? false,
    certainty: match.certainty ?? 'certain',
    creates: match.creates ?? false,
    ambiguous,
    setName: ambiguous ? add : (name): void => edit(span, name),
    setNamespace: namespaced ? setNamespace : undefined,
  };
}

/** Finds what references mean among some objects. */
export class Targets {
  private readonly byName: ReadonlyMap<string, Manifest[]>;
  /** One name may stand in each of many namespaces. */
  private readonly byPlace: ReadonlyMap<string, Manifest[]>;

  constructor(objects: readonly Manifest[]) {
    this.byName = groupBy(objects, ({ metadata }) => metadata.name);
    this.byPlace = groupBy(objects, ({ metadata }) => `${metadata.namespace ?? ''}/${metadata.name}`);
  }

  /** As `referencesOf`, and also where settings hold the name of one of these objects, as in `db:5432` or `namespace/name`. */
  public referencesIn(object: Manifest): Reference[] {
    return find(object, this);
  }

  /** Of any kind, in any namespace. */
  public named(name: string): readonly Manifest[] {
    return this.byName.get(name) ?? [];
  }

  /** A namespace that is missing on either side matches any, but an exact match comes first. */
  public of({
    kind,
    group,
    name,
    namespace,
  }: Pick<Reference, 'kind' | 'group' | 'name' | 'namespace'>): Manifest | undefined {
    const isAlike = (one: Manifest): boolean => one.kind === kind && (group ?? groupOf(one)) === groupOf(one);
    const among = (place = ''): Manifest | undefined => this.byPlace.get(`${place}/${name}`)?.find(isAlike);
    return among(namespace) ?? (namespace ? among() : this.named(name).find(isAlike));
  }
}

/** Whether a name stands as a word anywhere outside the object's metadata: the widest sense in which it may refer to something. */
export function mentionsName(object: Manifest, name: string): boolean {
  const word = new RegExp(`(?<![\\w-])${escapeRegExp(name)}(?![\\w-])`);
  let found = false;
  visitText(
    object,
    (text) => void (found ||= word.test(text)),
    (key, path) => path.length === 0 && key === 'metadata',
  );
  return found;
}
