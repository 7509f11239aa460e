/** The base's `configurations`, which tell kustomize of more fields that hold names and images. Overlays inherit them. */
import { canonicalJson, groupBy, type JsonObject } from '../../../base/json';
import { groupOf } from '../../../kube/manifest';
import type { Field } from './needs';
import type { OverlayPlan } from './plan';
import { WORKBENCH_KIND } from './workbench';

function specsOf(fields: readonly Field[]): JsonObject[] {
  const specs = fields.map(({ holder, path }) => ({
    group: groupOf(holder) || undefined,
    kind: holder.kind,
    path: path.flatMap((step) => (typeof step === 'string' ? step.replaceAll('/', '\\/') : [])).join('/'),
  }));
  return [...new Map(specs.map((spec) => [canonicalJson(spec), spec])).values()];
}

export function configurationOf({ nameFields, imageFields, selectors }: OverlayPlan): JsonObject {
  const nameReference = [...groupBy(nameFields, ({ group, kind }) => `${group}/${kind}`).values()].map((fields) => {
    const { group, kind } = fields[0]!;
    // The core kinds are spelt as in kustomize's own table, so that it merges the two.
    return { ...(group ? { group } : { version: 'v1' }), kind, fieldSpecs: specsOf(fields) };
  });
  return {
    nameReference,
    images: [...specsOf(imageFields), { kind: WORKBENCH_KIND, path: 'spec/images/image' }],
    commonLabels: selectors.length > 0 ? [{ kind: WORKBENCH_KIND, path: 'spec/labels' }] : undefined,
  };
}
