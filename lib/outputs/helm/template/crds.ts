/** The templates of CRDs. Their schemas are most of any operator's bytes, and are taken as the combined YAML has written them. */
import { at, canonicalJson, equal, objectAt } from '../../../base/json';
import { annotationOf, type Manifest } from '../../../kube/object/manifest';
import { RESOURCE_POLICY } from '../../../kube/ordering/pruning';
import { yamlOf } from '../../output';
import type { ObjectDraft } from '../draft';
import { MOST_FILE_BYTES } from '../size/size';
import { escapeMisread, needsEscapes } from './marks';
import { when, Written } from './tree';

const VERSIONS = '\n  versions:\n';

/** @param built the CRD as the combined YAML has it */
export function prepareCrd({ forms, conditions }: ObjectDraft, built: Manifest | undefined): void {
  const versions = built && writtenVersions(built);
  conditions.push('.Values.crds.enabled');
  for (const { source, tree } of forms) {
    if (versions && equal(at(source, 'spec', 'versions'), at(built, 'spec', 'versions'))) {
      objectAt(tree, 'spec')!.versions = versions;
    }
    if (isKept(source)) {
      objectAt(tree, 'metadata', 'annotations')![RESOURCE_POLICY] = when('if .Values.crds.keep', 'keep');
    }
  }
}

export function isKept(crd: Manifest): boolean {
  return annotationOf(crd, RESOURCE_POLICY) === 'keep';
}

function writtenVersions(crd: Manifest): Written | undefined {
  const yaml = yamlOf(crd);
  const start = yaml.indexOf(VERSIONS, yaml.indexOf('\nspec:\n'));
  const isLast =
    Object.keys(crd).every((key) => key <= 'spec') &&
    Object.keys(objectAt(crd, 'spec') ?? {}).every((key) => key <= 'versions');
  if (start < 0 || !isLast) return undefined;
  const text = yaml.slice(start + VERSIONS.length);
  if (Buffer.byteLength(text) < MOST_FILE_BYTES * 0.9) return needsEscapes(text) ? undefined : new Written(text);
  // Indentation is most of such a file. What the API server accepts fits as JSON.
  const json = canonicalJson(at(crd, 'spec', 'versions')).replace(
    /[\x7F-\x9F\u2028\u2029\uFEFF\uFFFE\uFFFF]/g,
    (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
  return new Written(`    ${escapeMisread(json)}\n`);
}
