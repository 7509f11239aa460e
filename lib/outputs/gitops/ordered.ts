/** Writes ordered/, and says what Flux or Argo CD could not apply while the operator is down. */
import { atOption, OpsynthError } from '../../base/errors';
import { toYaml } from '../../base/yaml/write';
import type { Reporter } from '../../diagnostics/report';
import { about } from '../../kube/object/about';
import { groupKindOf, isCrd, isKind, isWebhookConfiguration, nameOf, type Manifest } from '../../kube/object/manifest';
import { fitName } from '../../kube/object/names';
import { crdsByKind } from '../../kube/ordering/needs';
import { phasesOf, type Phases } from '../../kube/ordering/phases';
import { convertsByWebhook, preferredVersionOf, servedVersionsOf } from '../../kube/schema/crds';
import type { Renderable, Rendering } from '../../operator/pipeline/rendering';
import { commands, paragraphs } from '../markdown';
import type { Files } from '../output';
import type { KustomizeBases } from '../yaml/kustomize';
import { blockedInOneBase, orderedBases, type OrderedBase } from './bases';
import { fluxKustomization, inOrder } from './flux';

/** @param asked `outputs.ordered`; where it is not set, the bases are written only if Flux is to be given them */
export function orderedFiles(
  operator: Renderable,
  rendering: Rendering,
  kustomize: KustomizeBases,
  reporter: Reporter,
  asked: boolean | undefined,
  isUnderFlux = false,
): Files {
  const phases = phasesOf(rendering.objects);
  const isBlocked = blockedInOneBase(phases).length > 0;
  if (asked === false && isUnderFlux && isBlocked) {
    const cause = "it is false, but Flux cannot apply this operator in one step, and 'gitops.flux' is set";
    throw new OpsynthError(atOption('outputs', 'ordered'), cause, 'remove the key');
  }
  const bases = asked || isBlocked ? orderedBases(operator, rendering, phases) : [];
  warnOfDeadlocks(phases, bases, reporter);
  warnOfConversions(rendering.objects, reporter);
  if (bases.length === 0 || !(asked ?? isUnderFlux)) return new Map();
  reporter.detail(`Under Flux, apply ${bases.map(({ path }) => path).join(', then ')}; see ordered/README.md`);
  return new Map([
    ['ordered/README.md', readmeOf(rendering, bases)],
    ...bases.flatMap(({ path, name, objects }) => [...kustomize.part(`${path}/`, `${name}.k8s.yaml`, objects)]),
  ]);
}

function warnOfDeadlocks({ blockers, later }: Phases, bases: readonly OrderedBase[], { warn }: Reporter): void {
  for (const [object, blocker] of blockers) {
    const needs = `it cannot be applied ${whileDown(blocker)}`;
    if (later.has(object)) {
      warn({
        id: 'flux-needs-ordered-bases',
        ...about(object),
        cause: `${needs}, and Flux applies nothing of a base until every object in it passes a dry run`,
        remedy: `under Flux, set 'outputs.ordered' and use the bases in ordered/ (${bases.map(({ path }) => path.slice('ordered/'.length)).join(', then ')}), not the output folder itself`,
      });
    } else {
      warn({
        id: 'operator-blocks-itself',
        ...about(object),
        cause: `${needs}, and it cannot come after the operator, so Flux could not apply a commit that repairs the operator`,
        remedy: isWebhookConfiguration(blocker)
          ? "exempt it from the webhook with a namespaceSelector or an objectSelector, or set 'failurePolicy: Ignore'"
          : 'leave it out of the output, and apply it separately',
      });
    }
  }
}

function warnOfConversions(objects: readonly Manifest[], { warn }: Reporter): void {
  const crds = crdsByKind(objects);
  for (const object of objects) {
    const crd = crds.get(groupKindOf(object));
    if (!crd || !convertsByWebhook(crd)) continue;
    const preferred = preferredVersionOf(crd);
    const version = object.apiVersion.split('/')[1];
    const isStored = servedVersionsOf(crd).some(({ name, storage }) => storage && name === version);
    if (!preferred || version === preferred || isStored) continue;
    warn({
      id: 'argocd-needs-conversion',
      ...about(object),
      cause: `Argo CD can read it at ${version} only through the conversion webhook, so it could not sync a commit that repairs the operator`,
      remedy: `under Argo CD, write it at ${preferred}, or apply it from another Application`,
    });
  }
}

function whileDown(blocker: Manifest): string {
  if (isCrd(blocker)) return 'while the conversion webhook of its CRD is down';
  const isServer = isWebhookConfiguration(blocker) || isKind(blocker, 'APIService');
  return isServer
    ? `while the server of ${nameOf(blocker)} is down`
    : `before ${nameOf(blocker)} has installed its CRD`;
}

function readmeOf({ name, namespace, scope }: Rendering, bases: readonly OrderedBase[]): string {
  const nameFor = (base: OrderedBase): string =>
    fitName([name, ...(scope === 'namespaced' && base.name !== 'shared' ? [namespace] : []), base.name].join('-'));
  const kustomizations = bases.map((base, index) => {
    const after = index === 0 ? [] : [nameFor(bases[index - 1]!)];
    return fluxKustomization(
      nameFor(base),
      `OUTPUT/${base.path}`,
      { sourceRef: { name: 'flux-system' } },
      inOrder(after, base.name),
    );
  });
  return paragraphs([
    `# ${name} in order`,
    'Each folder is a kustomize base. Apply them in this order, each once the one before is healthy. Use them in place of the output folder, never beside it.',
    bases
      .map(
        ({ path, about, byTenant }) =>
          `- \`${path}\`: ${about}.${byTenant ? ` The \`admin\` role in \`${namespace}\` is enough to apply it.` : ''}`,
      )
      .join('\n'),
    "For Flux, replace `OUTPUT` with the output folder's path in your repository, and `sourceRef` with your source:",
    commands(kustomizations.map(toYaml).join('---\n').trimEnd().split('\n')),
  ]);
}
