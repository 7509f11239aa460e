/** Makes the output folder a kustomize base that an overlay can move, rename and relabel without leaving a reference behind. */
import type { JsonObject } from '../../base/json';
import { toYaml } from '../../base/write-yaml';
import type { Reporter } from '../../diagnostics/report';
import { fitName } from '../../kube/names';
import type { Operator } from '../../operator/operator';
import type { Rendering } from '../../operator/rendering';
import { halvesOf } from '../../operator/tenant/halves';
import { Elsewhere, placeholderOf } from '../elsewhere';
import { HEADER, manifestFile, type Files } from '../output';
import { configurationOf } from './overlay/fields';
import { OverlayPlan } from './overlay/plan';
import { readmeOf } from './overlay/readme';
import { transformersOf } from './overlay/relocate';
import { Workbench } from './overlay/workbench';

export function kustomizationFile(resources: readonly string[], more: JsonObject = {}): string {
  return HEADER + toYaml({ apiVersion: 'kustomize.config.k8s.io/v1beta1', kind: 'Kustomization', resources, ...more });
}

/**
 * The kustomization and `relocate/` of one base.
 * @param folder ends in a slash, or is empty
 * @param file in that folder, holds the plan's objects
 */
export function baseFiles(plan: OverlayPlan, folder: string, file: string): Files {
  const { name, namespace } = plan.install;
  const bench = new Workbench(fitName(`opsynth-${name}-${folder.replaceAll('/', '-')}values`), namespace);
  const transformers = transformersOf(plan, bench);
  const files = {
    'kustomization.yaml': kustomizationFile([file, 'relocate/values.yaml'], {
      configurations: ['relocate/fields.yaml'],
    }),
    'relocate/README.md': readmeOf(plan, folder),
    'relocate/fields.yaml': HEADER + toYaml(configurationOf(plan)),
    'relocate/kustomization.yaml': kustomizationFile(['replacements.yaml']),
    'relocate/replacements.yaml': HEADER + transformers.map((one) => toYaml(one)).join('---\n'),
    'relocate/values.yaml': HEADER + toYaml(bench.object),
  };
  return new Map(Object.entries(files).map(([path, text]) => [folder + path, text]));
}

/** The base of the whole install, and in namespaced scope one for each half. */
export function kustomizeFiles(operator: Operator, base: Rendering, combinedFile: string, reporter: Reporter): Files {
  const moved = operator.render({ namespace: placeholderOf(base) });
  const plan = new OverlayPlan(base, base.objects, new Elsewhere(base, () => moved));
  report(plan, reporter);
  const files = baseFiles(plan, '', combinedFile);
  if (base.scope !== 'namespaced') return files;
  const [halves, movedHalves] = [halvesOf(base), halvesOf(moved)];
  const whole = { ...base, objects: [...halves.admin, ...halves.tenant] };
  const elsewhere = new Elsewhere(base, () => ({ ...moved, objects: [...movedHalves.admin, ...movedHalves.tenant] }));
  for (const half of ['admin', 'tenant'] as const) {
    // kustomize loads no file from outside a base, so each has a copy.
    const [folder, file] = [`split/${half}/`, `${half}.k8s.yaml`];
    files.set(folder + file, manifestFile(halves[half]));
    for (const entry of baseFiles(new OverlayPlan(whole, halves[half], elsewhere), folder, file)) files.set(...entry);
  }
  return files;
}

function report({ limits, fixedNames, install }: OverlayPlan, { warn, detail }: Reporter): void {
  for (const { place, cause, certain } of limits) {
    const remedy = "if an overlay changes the namespace or the names, move this text to 'stringData' or a ConfigMap";
    if (certain) warn({ id: 'overlay-cannot-update', place, cause, remedy });
    else detail(`in an overlay, check ${place}: ${cause}`);
  }
  for (const { kind, name } of fixedNames) {
    const isHeld = install.objects.some((object) => object.kind === kind && object.metadata.name === name);
    if (isHeld || /^(Secret|ConfigMap)$/.test(kind)) continue;
    const cause = `the output has no ${kind} named '${name}'`;
    warn({ id: 'fixed-name-unused', place: 'fixedNames', cause, remedy: 'correct the entry, or delete it' });
  }
}
