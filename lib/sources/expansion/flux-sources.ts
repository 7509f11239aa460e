/** Finds the files that a source of Flux stands for, where they are those of the repository at hand. */
import { dirname, join, posix, relative, sep } from 'node:path';
import ignore from 'ignore';
import { OpsynthError } from '../../base/errors';
import { holds, readIfThere } from '../../base/files';
import { at, objectAt, objectsAt, stringAt, stringsAt, unique } from '../../base/json';
import { Memo } from '../../base/remember';
import type { Manifest } from '../../kube/object/manifest';
import { namespaceOf, refuseOtherFields, unsupported, type Scope } from './scope';
import { fixedPartOf, Tree } from './tree';

/** What source-controller leaves out unless the repository has rules of its own. */
const LEFT_OUT =
  `.github/ .circleci/ .travis.yml .gitlab-ci.yml appveyor.yml .drone.yml cloudbuild.yaml codeship-services.yml
  codeship-steps.yml .goreleaser.yml .sops.yaml .flux.yaml`.replace(/\s+/g, '\n');

export interface SourceRef {
  readonly kind: string;
  readonly namespace: string;
  readonly name: string;
}

export function sourceRefOf(owner: Manifest, reference: unknown): SourceRef {
  const [kind = '', namespace, name = ''] = ['kind', 'namespace', 'name'].map((key) => stringAt(reference, key));
  return { kind, name, namespace: namespace || namespaceOf(owner) };
}

export function requireSource({ kind, namespace, name }: SourceRef, scope: Scope): Manifest {
  const [source] = scope.find(kind, namespace, name);
  if (source) return source;
  const remedy = 'name the folder that the whole cluster is synced from';
  throw new OpsynthError(scope.place, `its source, ${kind}/${namespace}/${name}, is not among the objects`, remedy);
}

/** A GitRepository that is not in git is known by its name alone. */
export function repositoryOf({ namespace, name }: SourceRef, source: Manifest | undefined): string {
  return stringAt(source, 'spec', 'url') ?? `GitRepository/${namespace}/${name}`;
}

export function otherRepository(repository: string, { place }: Scope): OpsynthError {
  const cause = `its files are in ${repository}, which is not known to be the git repository that holds it`;
  return new OpsynthError(place, cause, "if it is, add its address with 'git remote add'");
}

/** @param paths what will be read there */
export function openSource(reference: SourceRef, paths: readonly string[], scope: Scope): Tree {
  if (reference.kind === 'ExternalArtifact') return openArtifact(reference, scope);
  if (reference.kind !== 'GitRepository') {
    throw unsupported(scope.place, `the files of a source of kind ${reference.kind}`);
  }
  const [source] = scope.find(reference.kind, reference.namespace, reference.name);
  const repository = repositoryOf(reference, source);
  const ref = objectAt(source, 'spec', 'ref');
  if (ref?.tag ?? ref?.semver ?? ref?.commit ?? /^refs\/tags\//.exec(stringAt(ref, 'name') ?? '')) {
    throw unsupported(scope.place, 'a tag or a commit of a git repository, whose files may be others');
  }
  scope.branches.add(stringAt(ref, 'name')?.replace('refs/heads/', '') ?? stringAt(ref, 'branch') ?? 'master');
  for (const path of paths) scope.watch(repository, path);
  // A source may be defined in the very files that it is needed for.
  const tree = scope.treeOf(repository) ?? scope.treeOf(repositoryOf(reference, undefined));
  if (!tree) throw otherRepository(repository, scope);
  const known = `url secretRef serviceAccountName provider interval timeout ref verify proxySecretRef ignore suspend
    recurseSubmodules sparseCheckout gitImplementation accessFrom`;
  refuseOtherFields(source?.spec, known, scope.place, 'GitRepository.spec.');
  const sparse = stringsAt(source, 'spec', 'sparseCheckout').map((folder) => join(tree.root, folder));
  const isIgnored = ignoreRules(tree.root, stringAt(source, 'spec', 'ignore'));
  const omits = (file: string): boolean =>
    isIgnored(file) || (sparse.length > 0 && !sparse.some((folder) => holds(folder, file)));
  return new Tree(tree.checkout, tree.root, omits);
}

/** Unlike in git, the last rule that matches counts even below a folder that is left out. */
function ignoreRules(top: string, given: string | undefined): (file: string) => boolean {
  type Rule = (file: string) => boolean | undefined;
  const parse = (text: string, folder: string): Rule[] =>
    text
      .split(/\r?\n/)
      .filter((line) => /^[^#]/.test(line) && line.trim())
      .map((line) => {
        const pattern = ignore({ ignorecase: false }).add(line.replace(/^!/, ''));
        return (file) => (pattern.ignores(relative(folder, file).replaceAll(sep, '/')) ? line[0] !== '!' : undefined);
      });
  const memo = new Memo();
  const rulesIn = (folder: string): Rule[] =>
    memo.once(folder, () => [
      ...(folder === top ? [] : rulesIn(dirname(folder))),
      ...parse(String(readIfThere(join(folder, '.sourceignore')) ?? ''), folder),
    ]);
  const [own, defaults] = [parse(given ?? '', top), parse(LEFT_OUT, top)];
  return (file) => {
    const rules = [...rulesIn(dirname(file)), ...own];
    return (rules.length > 0 ? rules : defaults).reduce((isOut, rule) => rule(file) ?? isOut, false);
  };
}

/** An ArtifactGenerator that copies whole folders of one repository, and keeps them side by side as they are there. */
function openArtifact({ namespace, name }: SourceRef, scope: Scope): Tree {
  const named = (one: Manifest): unknown => objectsAt(one, 'spec', 'artifacts').find((item) => item.name === name);
  const generator = scope.find('ArtifactGenerator', namespace).find(named);
  if (!generator) throw unsupported(scope.place, 'an ExternalArtifact that no ArtifactGenerator here makes');
  const given = objectsAt(named(generator), 'copy').map((copy) => {
    const [, alias, from = ''] = /^@([^/]+)\/(.*)$/.exec(stringAt(copy, 'from') ?? '') ?? [];
    scope.watch('', from);
    return { copy, alias, from };
  });
  const copies = given.map(({ copy, alias, from }) => {
    const source = objectsAt(generator, 'spec', 'sources').find((one) => one.alias === alias);
    const reference = sourceRefOf(generator, source);
    if (reference.kind !== 'GitRepository') throw unsupported(scope.place, `an artifact from a ${reference.kind}`);
    const tree = openSource(reference, [from], scope);
    const [folder, to] = [
      `/${fixedPartOf(from)}`,
      posix.join('/', String(at(copy, 'to')).slice('@artifact'.length), '/'),
    ];
    const isPlain = `/${from}` === `${folder}**` && folder.endsWith(to) && Object.keys(copy).length === 2;
    return {
      tree,
      folder: join(tree.root, folder),
      root: isPlain && join(tree.root, folder.slice(0, -to.length), '.'),
    };
  });
  const [root, ...others] = unique(copies.map((copy) => copy.root));
  if (!root || others.length > 0) throw unsupported(scope.place, 'an artifact that merges, picks or rearranges files');
  const omits = (file: string): boolean => !copies.some(({ tree, folder }) => holds(folder, file) && !tree.omits(file));
  return new Tree(copies[0]!.tree.checkout, root, omits);
}
