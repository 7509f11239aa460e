/** Makes the output folder a kustomize base that an overlay can move, rename and relabel without leaving a reference behind. */
import { atOption } from '../../base/errors';
import type { JsonObject } from '../../base/json';
import { toYaml } from '../../base/write-yaml';
import type { Reporter } from '../../diagnostics/report';
import type { Manifest } from '../../kube/manifest';
import { fitName } from '../../kube/names';
import type { Renderable, Rendering } from '../../operator/rendering';
import { halvesOf } from '../../operator/tenant/halves';
import { Elsewhere, inPlaceholder } from '../elsewhere';
import { HEADER, manifestFile, type Files } from '../output';
import { configurationOf } from './overlay/fields';
import { Planner, type OverlayPlan } from './overlay/plan';
import { readmeOf } from './overlay/readme';
import { transformersOf } from './overlay/relocate';
import { Workbench } from './overlay/workbench';

export function kustomizationFile(resources: readonly string[], more: JsonObject = {}): string {
  return HEADER + toYaml({ apiVersion: 'kustomize.config.k8s.io/v1beta1', kind: 'Kustomization', resources, ...more });
}

/** The kustomize bases of one install. */
export class KustomizeBases {
  private readonly whole: Planner;
  /** In namespaced scope, the other bases hold the objects of the two halves, in which some roles are divided. */
  private readonly parts: Planner;

  constructor(
    operator: Renderable,
    private readonly install: Rendering,
  ) {
    const moved = inPlaceholder(operator, install);
    this.parts = this.whole = Planner.of(install, new Elsewhere(install, () => moved));
    if (install.scope !== 'namespaced') return;
    const both = (rendering: Rendering): Manifest[] => [...halvesOf(rendering).admin, ...halvesOf(rendering).tenant];
    this.parts = this.whole.over(both(install), new Elsewhere(install, () => ({ ...moved, objects: both(moved) })));
  }

  /** The base of the whole install, and in namespaced scope one for each half. */
  public files(combinedFile: string, reporter: Reporter): Files {
    const { install } = this;
    const plan = this.whole.plan(install.objects);
    report(plan, reporter);
    const halves = install.scope === 'namespaced' ? (['admin', 'tenant'] as const) : [];
    const limits = [plan, ...halves.map((half) => this.parts.plan(halvesOf(install)[half]))].flatMap(
      (one) => one.limits,
    );
    return new Map([
      ...baseFiles(plan, '', combinedFile),
      ['relocate/README.md', readmeOf({ ...plan, limits })],
      ...halves.flatMap((half) => [...this.part(`split/${half}/`, `${half}.k8s.yaml`, halvesOf(install)[half])]),
    ]);
  }

  /**
   * A base of some of the objects. kustomize loads no file from outside a base, so it has a copy of them.
   * @param folder ends in a slash
   */
  public part(folder: string, file: string, objects: readonly Manifest[]): Files {
    return baseFiles(this.parts.plan(objects), folder, file).set(folder + file, manifestFile(objects));
  }
}

/**
 * The kustomization and `relocate/` of one base.
 * @param folder ends in a slash, or is empty
 * @param file in that folder, holds the plan's objects
 */
function baseFiles(plan: OverlayPlan, folder: string, file: string): Files {
  const { name, namespace } = plan.install;
  const bench = new Workbench(fitName(`opsynth-${name}-${folder.replaceAll('/', '-')}values`), namespace);
  const transformers = transformersOf(plan, bench);
  const files = {
    'kustomization.yaml': kustomizationFile([file, 'relocate/values.yaml'], {
      configurations: ['relocate/fields.yaml'],
    }),
    'relocate/fields.yaml': HEADER + toYaml(configurationOf(plan)),
    'relocate/kustomization.yaml': kustomizationFile(['replacements.yaml']),
    'relocate/replacements.yaml': HEADER + transformers.map((one) => toYaml(one)).join('---\n'),
    'relocate/values.yaml': HEADER + toYaml(bench.object),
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
