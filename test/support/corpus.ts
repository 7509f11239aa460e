/** The corpus of real operators. It is not part of the project: tests read it in place, and skip without it. */
import { existsSync, readdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { scratch } from './files';
import { ROOT, runOk, UNIT_TIER } from './tools';

export const CORPUS = resolve(process.env.OPSYNTH_CORPUS ?? join(ROOT, '../shared/corpus'));
export const hasCorpus = !UNIT_TIER && existsSync(join(CORPUS, 'manifests'));

export function corpus(...path: string[]) {
  return join(CORPUS, ...path);
}

/** `describe` (or the one given), skipped without the corpus. */
export function describeCorpus(inner = describe) {
  return hasCorpus ? inner : describe.skip;
}

/** Every operator, as a path below the corpus. One placeholder without the corpus, since `test.each` refuses an empty list. */
export function corpusOperators() {
  if (!hasCorpus) return ['(no corpus)'];
  return ['manifests', 'bundles', 'olm-v1/bundles', 'legacy'].flatMap((folder) =>
    readdirSync(corpus(folder))
      .sort()
      .map((name) => `${folder}/${name}`),
  );
}

/** Unpacks the 451 CRDs of the large case, and returns their folder. */
export function largeCrds() {
  const folder = scratch();
  runOk('tar', ['-xzf', corpus('large/crds.tar.gz'), '-C', folder]);
  return folder;
}
