/** The README of `relocate/`: how to use it, which names stay, and what an overlay does not reach. */
import { formatPath, unique } from '../../../base/json';
import { nameOf } from '../../../kube/object/manifest';
import { commands, markdown, paragraphs } from '../../markdown';
import type { OverlayPlan } from './plan';

const bullets = (lines: readonly string[]): string =>
  unique(lines)
    .map((line) => `- ${markdown(line)}`)
    .join('\n');

export function overlayReadme({ install, outsiders, fixedNames, selectors, limits }: OverlayPlan): string {
  return paragraphs([
    '# Overlays',
    'List this folder in the last overlay that sets `namespace`, `namePrefix`, `nameSuffix`, labels or `images`. It updates what kustomize does not know of, such as DNS names. If kustomize then fails on a `test` or a missing field, a patch has changed a text that this folder rewrites: put that patch in a file as a PatchTransformer, and list the file after this folder.',
    commands(['resources: [../dist]', 'transformers: [../dist/relocate]']),
    'Each base under `split/` and `ordered/` has a `relocate` folder of its own. Give all the bases of one install the same changes.',
    ...(outsiders.length > 0
      ? [
          'Some objects belong in other namespaces, and stay there. If `namespace` fails with an ID conflict, move the operator with this in its place:',
          commands([
            'patches:',
            `- target: {namespace: ${install.namespace}}`,
            `  patch: '[{"op": "replace", "path": "/metadata/namespace", "value": "NEW"}]'`,
          ]),
        ]
      : []),
    fixedNames.length > 0 && '## Names that get no prefix or suffix',
    bullets(fixedNames.map(({ kind, name, reason }) => `${kind}/${name}: ${reason}.`)),
    selectors.length > 0 && '## Selectors that get no labels',
    selectors.length > 0 &&
      "These select pods that an overlay's labels do not reach. If an overlay adds labels to selectors, this folder sets these back to what was built, so patch them after this folder.",
    bullets(selectors.map(({ holder, path }) => `${nameOf(holder)} ${formatPath(path)}`)),
    limits.length > 0 && '## What an overlay does not update',
    bullets(limits.map(({ place, cause }) => `${place}: ${cause}.`)),
  ]);
}
