/** Makes the output folder a kustomize base that an overlay can move, rename and relabel without leaving a reference behind. */
import { atOption } from '../../base/errors';
import { canonicalJson, groupBy, type JsonObject } from '../../base/json';
import { toYaml } from '../../base/yaml/write';
import type { Reporter } from '../../diagnostics/report';
import { HEADER } from '../../folder/layout';
import { groupOf, type Manifest } from '../../kube/object/manifest';
import { fitName } from '../../kube/object/names';
import type { Renderable, Rendering } from '../../operator/pipeline/rendering';
import { halvesOf } from '../../operator/tenant/halves';
import { manifestFile, type Files } from '../output';
import { inPlaceholder, PlaceholderRender } from '../placeholder-render';
import type { KindField } from './overlay/needs';
import { OVERLAY_VALUES_KIND, OverlayValues } from './overlay/overlay-values';
import { Planner, type OverlayPlan } from './overlay/plan';
import { overlayReadme } from './overlay/readme';
import { transformersOf } from './overlay/relocate';

function kustomizationFile(resources: readonly string[], more: JsonObject = {}): string {
  return HEADER + toYaml({ apiVersion: 'kustomize.config.k8s.io/v1beta1', kind: 'Kustomization', resources, ...more });
}

/** The kustomize bases of one install. */
export interface KustomizeBases {
  /** The files that make the output folder a base. */
  files(combinedFile: string, reporter: Reporter): Files;
  /**
   * A base of some of the objects. kustomize loads no file from outside a base, so it has a copy of them.
   * @param folder ends in a slash
   */
  part(folder: string, file: string, objects: readonly Manifest[]): Files;
}

/** Bases without `relocate/`. */
export const PLAIN_BASES: KustomizeBases = {
  files: (combinedFile) => new Map([['kustomization.yaml', kustomizationFile([combinedFile])]]),
  part: (folder, file, objects) =>
    new Map([
      [`${folder}kustomization.yaml`, kustomizationFile([file])],
      [folder + file, manifestFile(objects)],
    ]),
};

export class RelocatableBases implements KustomizeBases {
  private readonly moved: Rendering;
  private readonly whole: Planner;
  private parts?: Planner;
  private readonly limitsOfParts: OverlayPlan['limits'][number][] = [];

  constructor(
    operator: Renderable,
    private readonly install: Rendering,
  ) {
    this.moved = inPlaceholder(operator, install);
    this.whole = Planner.of(install, new PlaceholderRender(install, () => this.moved));
  }

  /** Call it last, since its README also tells the limits of the parts. */
  public files(combinedFile: string, reporter: Reporter): Files {
    const plan = this.whole.plan(this.install.objects);
    report(plan, reporter);
    const readme = overlayReadme({ ...plan, limits: [...plan.limits, ...this.limitsOfParts] });
    return baseFiles(plan, '', combinedFile).set('relocate/README.md', readme);
  }

  public part(folder: string, file: string, objects: readonly Manifest[]): Files {
    const plan = (this.parts ??= this.plannerOfParts()).plan(objects);
    if (folder.startsWith('split/')) this.limitsOfParts.push(...plan.limits);
    return baseFiles(plan, folder, file).set(folder + file, manifestFile(objects));
  }

  /** In namespaced scope, the parts hold the objects of the two halves, in which some roles are divided. */
  private plannerOfParts(): Planner {
    const { install, moved, whole } = this;
    if (install.scope !== 'namespaced') return whole;
    const both = (rendering: Rendering): Manifest[] => [...halvesOf(rendering).admin, ...halvesOf(rendering).tenant];
    return whole.over(both(install), new PlaceholderRender(install, () => ({ ...moved, objects: both(moved) })));
  }
}

/**
 * The kustomization and `relocate/` of one base.
 * @param folder ends in a slash, or is empty
 * @param file in that folder, holds the plan's objects
 */
function baseFiles(plan: OverlayPlan, folder: string, file: string): Files {
  const { name, namespace } = plan.install;
  const overlayValues = new OverlayValues(fitName(`opsynth-${name}-${folder.replaceAll('/', '-')}values`), namespace);
  const transformers = transformersOf(plan, overlayValues);
  const files = {
    'kustomization.yaml': kustomizationFile([file, 'relocate/values.yaml'], {
      configurations: ['relocate/fields.yaml'],
    }),
    'relocate/fields.yaml': HEADER + toYaml(configurationOf(plan)),
    'relocate/kustomization.yaml': kustomizationFile(['replacements.yaml']),
    'relocate/replacements.yaml': HEADER + transformers.map((one) => toYaml(one)).join('---\n'),
    'relocate/values.yaml': HEADER + toYaml(overlayValues.object),
  };
  return new Map(Object.entries(files).map(([path, text]) => [folder + path, text]));
}

function report({ limits, fixedNames, install }: OverlayPlan, { warn, detail }: Reporter): void {
  for (const { certain, ...limit } of limits) {
    const remedy = "if an overlay changes the namespace or the names, move this text to 'stringData' or a ConfigMap";
    if (certain) warn({ id: 'overlay-cannot-update', ...limit, remedy });
    else detail(`in an overlay, check ${limit.place}: ${limit.cause}`);
  }
  for (const { kind, name } of fixedNames) {
    const isHeld = install.objects.some((object) => object.kind === kind && object.metadata.name === name);
    if (isHeld || /^(Secret|ConfigMap)$/.test(kind)) continue;
    const cause = `the output has no ${kind} named '${name}'`;
    warn({ id: 'fixed-name-unused', ...atOption('fixedNames'), cause, remedy: 'correct the entry, or delete it' });
  }
}

function specsOf(fields: readonly KindField[]): JsonObject[] {
  const specs = fields.map(({ holder, path }) => ({
    group: groupOf(holder) || undefined,
    kind: holder.kind,
    path: path.flatMap((step) => (typeof step === 'string' ? step.replaceAll('/', '\\/') : [])).join('/'),
  }));
  return [...new Map(specs.map((spec) => [canonicalJson(spec), spec])).values()];
}

/** The base's `configurations`, which tell kustomize of more fields that hold names and images. Overlays inherit them. */
function configurationOf({ nameFields, imageFields, selectors }: OverlayPlan): JsonObject {
  const nameReference = [...groupBy(nameFields, ({ group, kind }) => `${group}/${kind}`).values()].map((fields) => {
    const { group, kind } = fields[0]!;
    // The core kinds are spelt as in kustomize's own table, so that it merges the two.
    return { ...(group ? { group } : { version: 'v1' }), kind, fieldSpecs: specsOf(fields) };
  });
  return {
    nameReference,
    images: [...specsOf(imageFields), { kind: OVERLAY_VALUES_KIND, path: 'spec/images/image' }],
    commonLabels: selectors.length > 0 ? [{ kind: OVERLAY_VALUES_KIND, path: 'spec/labels' }] : undefined,
  };
}
