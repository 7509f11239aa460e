/** Gives each object that several operators hold one owner, or says what to do about it. */
import { OpsynthError } from '../../base/errors';
import { compareText, equal, groupBy, unique, type Path } from '../../base/json';
import { listed } from '../../base/words';
import { annotate, edited, identityOf, isCrd, isKind, nameOf, type Manifest } from '../../kube/object/manifest';
import { givenWave, SYNC_WAVE } from '../../kube/ordering/hooks';
import { referencesOf } from '../../kube/references/references';

type Operators = ReadonlyMap<string, { readonly objects: readonly Manifest[] }>;

interface Clash {
  readonly object: Manifest;
  readonly holders: readonly string[];
  readonly isAlike: boolean;
}

/** The Namespaces and CRDs that several operators hold alike. Two owners of anything else would undo each other's work. */
export function findSharedObjects(operators: Operators, place: string): Manifest[] {
  const held = [...operators].flatMap(([name, { objects }]) => objects.map((object) => ({ name, object })));
  // A wave orders an object only among those of its own operator.
  const content = (object: Manifest): Manifest =>
    givenWave(object) === undefined ? object : edited(object, (copy) => annotate(copy, SYNC_WAVE, undefined));
  const repeated = [...groupBy(held, ({ object }) => identityOf(object)).values()]
    .filter(({ length }) => length > 1)
    .map((same): Clash => {
      const object = content(same[0]!.object);
      const holders = unique(same.map(({ name }) => name)).sort(compareText);
      return { object, holders, isAlike: same.every((other) => equal(content(other.object), object)) };
    });
  const clashes = repeated.filter(({ object, isAlike }) => !isAlike || !(isCrd(object) || isKind(object, 'Namespace')));
  if (clashes.length === 0) return repeated.map(({ object }) => object);
  const causeOf = ({ holders, isAlike }: Clash): string =>
    `the operators ${holders.join(' and ')} ${holders.length > 2 ? 'all' : 'both'} hold it${isAlike ? '' : ', with different content'}`;
  const namesOf = (some: readonly Clash[]): string =>
    listed(
      some.map(({ object }) => nameOf(object)),
      4,
    );
  const causes = [...groupBy(clashes, causeOf)].map(([cause, some]) => `${namesOf(some)}: ${cause}`);
  const byRemedy = groupBy(clashes, remedyFor);
  const remedies = [...byRemedy].map(([remedy, some]) => {
    const text = remedy === RENAME ? `${remedy}. ${renamingPatches(some, operators)}` : remedy;
    return byRemedy.size > 1 ? `for ${namesOf(some)}, ${text}` : text;
  });
  throw new OpsynthError(place, causes.join('; '), remedies.join('; '));
}

const RENAME = 'rename it in an operator that is not installed yet, along with what refers to it';

function remedyFor({ object, isAlike }: Clash): string {
  if (isKind(object, 'Namespace')) {
    return "set 'createNamespace: false' on all but one of them, or make the Namespaces alike with a patch";
  }
  const exclude = "leave it out of all but one of them with 'exclude'";
  if (object.metadata.namespace) return `${isAlike ? `${exclude}, or ` : ''}move one of them to another namespace`;
  // The name of a CRD or an APIService is that of its API.
  return isAlike || isCrd(object) || isKind(object, 'APIService') ? exclude : RENAME;
}

function renamingPatches(clashes: readonly Clash[], operators: Operators): string {
  const holder = clashes[0]!.holders.at(-1)!;
  const renamed = clashes.filter(({ holders }) => holders.includes(holder)).map(({ object }) => object);
  const isRenamed = (kind: string, name: string): boolean =>
    renamed.some((one) => one.kind === kind && one.metadata.name === name);
  const replace = (path: Path, name: string): string =>
    `{op: replace, path: /${path.join('/')}, value: "${holder}-${name}"}`;
  const patches = operators.get(holder)!.objects.flatMap((object) => {
    const { kind, metadata } = object;
    const operations = [
      ...(isRenamed(kind, metadata.name) ? [replace(['metadata', 'name'], metadata.name)] : []),
      ...referencesOf(object)
        .filter((one) => isRenamed(one.kind, one.name) && !one.inText && !one.path.includes('annotations'))
        .map(({ path, name }) => replace(path, name)),
    ];
    return operations.length > 0
      ? `{target: {kind: ${kind}, name: "${metadata.name}"}, patch: [${operations.join(', ')}]}`
      : [];
  });
  return `For ${holder}, add patches: [${patches.join(', ')}]`;
}
