/** Tells which of the git repositories that Flux and Argo CD objects name is the one at hand. */
import { join, resolve } from 'node:path';
import { at, groupBy, objectsAt, stringAt } from '../../base/json';
import type { Manifest } from '../../kube/object/manifest';
import { sourcesOf } from './application';
import { valuesOfKey } from './application-set';
import { repositoryOf, sourceRefOf } from './flux-sources';
import { namespaceOf } from './scope';
import { fixedPartOf, type Tree } from './tree';

const BOOTSTRAP = { kind: 'GitRepository', namespace: 'flux-system', name: 'flux-system' };

/** One spelling for a repository's addresses over HTTPS and SSH. */
export function addressOf(url: string): string {
  return url
    .toLowerCase()
    .replace(/^[a-z+]+:\/\/|(?:\.git)?\/*$/g, '')
    .replace(/^[^/]*@/, '')
    .replace(/:(?:\d+\/|\/)?/, '/');
}

/**
 * The remotes of the clone, and the repository of `flux bootstrap`. Where the objects name none of those, it is the one whose paths are
 * most often here, provided that no remote speaks against it. Undefined where they name no git repository.
 */
export function homesOf(objects: readonly Manifest[], tree: Tree, remotes: readonly string[]): string[] | undefined {
  const gitRepositoryOf = ({ namespace, name }: typeof BOOTSTRAP): string => {
    const isIt = (one: Manifest): boolean =>
      one.kind === 'GitRepository' && one.metadata.name === name && namespaceOf(one) === namespace;
    return repositoryOf({ ...BOOTSTRAP, namespace, name }, objects.find(isIt));
  };
  const mentions = objects.flatMap((object): { url: unknown; path?: string }[] => {
    if (object.kind.startsWith('Application')) {
      const sources = sourcesOf(at(object, 'spec', 'template', 'spec') ?? object.spec).filter(({ chart }) => !chart);
      return [...sources, ...valuesOfKey(at(object, 'spec', 'generators'), 'git')].map((source) => ({
        url: at(source, 'repoURL'),
        path: stringAt(source, 'path'),
      }));
    }
    if (object.kind === 'ArtifactGenerator') {
      const sources = objectsAt(object, 'spec', 'sources').filter(({ kind }) => kind === 'GitRepository');
      return sources.map((source) => ({ url: gitRepositoryOf(sourceRefOf(object, source)) }));
    }
    const spec = at(object, 'spec', 'chart', 'spec') ?? object.spec;
    const reference = sourceRefOf(object, at(spec, 'sourceRef'));
    const path = stringAt(spec, 'path') ?? stringAt(spec, 'chart');
    return reference.kind === 'GitRepository' ? [{ url: gitRepositoryOf(reference), path }] : [];
  });
  if (mentions.length === 0) return undefined;
  const named = groupBy(mentions, ({ url }) => addressOf(String(url)));
  const known = [...remotes, gitRepositoryOf(BOOTSTRAP)].map(addressOf);
  if (known.some((address) => named.has(address))) return known;
  const lastName = (address: string): string => address.replace(/.*\//, '');
  const hosted = remotes.filter((url) => /^(?!file:)[^/]{2,}:/.test(url)).map((url) => lastName(addressOf(url)));
  const weightOf = (path = '.'): number =>
    resolve(join(tree.root, fixedPartOf(path))) === tree.root
      ? 1
      : tree.has(join(tree.root, fixedPartOf(path)))
        ? 2
        : 0;
  const [best, next] = [...named]
    .filter(
      ([address]) => hosted.length === 0 || hosted.includes(lastName(address)) || address.startsWith('gitrepository/'),
    )
    .map(([address, all]) => ({ address, weight: all.reduce((sum, { path }) => sum + weightOf(path), 0) }))
    .sort((a, b) => b.weight - a.weight);
  return best && best.weight > (next?.weight ?? 0) ? [...known, best.address] : known;
}
