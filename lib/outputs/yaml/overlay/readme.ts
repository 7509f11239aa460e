/** The README of `relocate/`: how to use it, which names stay, and what an overlay does not reach. */
import { unique } from '../../../base/json';
import { commands, markdown, paragraphs } from '../../markdown';
import type { OverlayPlan } from './plan';

const bullets = (lines: readonly string[]): string =>
  unique(lines)
    .map((line) => `- ${markdown(line)}`)
    .join('\n');

/** @param folder the base, below the output folder */
export function readmeOf({ install, outsiders, fixedNames, limits }: OverlayPlan, folder: string): string {
  const base = `../dist/${folder}`.replace(/\/$/, '');
  return paragraphs([
    '# Overlays',
    'List this folder once, in the last overlay that sets `namespace`, `namePrefix`, `nameSuffix`, labels or `images`. It updates what kustomize does not know of, such as DNS names. If kustomize then fails on a `test` or a missing field, a patch has changed a text that this folder rewrites: list that patch under `transformers`, after this folder.',
    commands([`resources: [${base}]`, `transformers: [${base}/relocate]`]),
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
    limits.length > 0 && '## What an overlay does not update',
    bullets(limits.map(({ place, cause }) => `${place}: ${cause}.`)),
  ]);
}
