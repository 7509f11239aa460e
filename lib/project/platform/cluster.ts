/** Makes the folders of one environment: one for each operator, one for what they share, and those for Flux and Argo CD. */
import { join } from 'node:path';
import { OpsynthError, type Problem } from '../../base/errors';
import { isCombined } from '../../base/output-index';
import type { Reporter } from '../../diagnostics/report';
import { nameOf, type Manifest } from '../../kube/manifest';
import { crdsByKind, groupKindOf } from '../../kube/needs';
import { phasesOf } from '../../kube/phases';
import { parseManifests } from '../../kube/read';
import type { Renderable, Rendering } from '../../operator/rendering';
import { blockedInOneBase, orderedBases } from '../../outputs/gitops/bases';
import { controllerFolders } from '../../outputs/gitops/controllers';
import type { GitOpsOptions } from '../../outputs/gitops/options';
import { orderOf, type Order } from '../../outputs/gitops/order';
import { plainBase } from '../../outputs/gitops/plain-base';
import type { Unit } from '../../outputs/gitops/units';
import type { Files } from '../../outputs/output';
import type { OutputContext } from '../output-context';
import type { OutputOptions } from '../output-options';
import { outputFiles } from '../outputs';

export const SHARED_FOLDER = '_shared';
/** What Flux and Argo CD call that folder. */
const SHARED_NAME = 'shared';

export interface Resident {
  readonly operator: Renderable;
  readonly dependsOn: readonly string[];
}

export class ClusterOutput {
  public readonly order: Order;
  /** Each operator's install, without the objects that are shared. */
  public readonly renderings = new Map<string, Rendering>();
  private readonly kinds: ReadonlySet<string>;

  /** @param place where errors are */
  constructor(
    private readonly residents: ReadonlyMap<string, Resident>,
    private readonly gitops: GitOpsOptions,
    private readonly environment: string | undefined,
    private readonly place: string,
  ) {
    const whole = new Map([...residents].map(([name, { operator }]) => [name, operator.render()]));
    const given = [...residents].map(
      ([name, { dependsOn }]) => [name, { dependsOn, objects: whole.get(name)!.objects }] as const,
    );
    this.order = orderOf(new Map(given), place);
    for (const { name, objects } of this.order.steps) this.renderings.set(name, { ...whole.get(name)!, objects });
    this.kinds = new Set(crdsByKind([...whole.values()].flatMap(({ objects }) => objects)).keys());
  }

  /** One operator's files. A warning about something that the environment takes care of is left out. */
  public filesOf(name: string, outputs: OutputOptions, reporter: Reporter, context: OutputContext): Files {
    const rendering = this.renderings.get(name)!;
    const provided = new Set(rendering.objects.filter((object) => this.kinds.has(groupKindOf(object))).map(nameOf));
    const isOpen = ({ id, place }: Problem): boolean =>
      id === 'crd-needed'
        ? !provided.has(place)
        : id !== 'flux-needs-ordered-bases' || !(this.gitops.flux ?? this.gitops.argocd);
    const relay = (warnings: readonly Problem[]): void => reporter.relay(warnings.filter(isOpen));
    const filtered = { ...reporter, relay, warn: (warning: Problem) => relay([warning]) };
    return outputFiles(this.residents.get(name)!.operator, rendering, outputs, filtered, {
      ...context,
      outdir: join(context.outdir, name),
    });
  }

  /** The folders that are no operator's own, by their paths below the environment's. */
  public commonFolders(): Map<string, Files> {
    const { shared } = this.order;
    const folders = new Map(shared.length > 0 ? [[SHARED_FOLDER, plainBase(SHARED_NAME, shared)]] : []);
    if (!this.gitops.flux && !this.gitops.argocd) return folders;
    return new Map([...folders, ...controllerFolders(this.units(), this.gitops, this.environment)]);
  }

  /** The objects in those folders. They are copied, so that no finding points at a file that may not exist. */
  public commonObjects(): Map<string, Manifest[]> {
    const objectsIn = (files: Files): Manifest[] =>
      [...files].filter(([path]) => isCombined(path)).flatMap(([path, text]) => parseManifests(text, path));
    return new Map(
      [...this.commonFolders()].map(([folder, files]) => [folder, objectsIn(files).map((one) => ({ ...one }))]),
    );
  }

  private units(): Unit[] {
    const hasShared = this.order.shared.length > 0;
    if (hasShared && this.residents.has(SHARED_NAME)) {
      const cause = `the operator '${SHARED_NAME}' has the name that Flux and Argo CD need for ${SHARED_FOLDER}`;
      throw new OpsynthError(this.place, cause, 'give it another key');
    }
    const first = hasShared ? [[SHARED_NAME, 'it holds Namespaces and CRDs that several operators use'] as const] : [];
    const units = this.order.steps.map(({ name, objects, after, wave }): Unit => {
      const rendering = this.renderings.get(name)!;
      const phases = phasesOf(objects);
      const bases =
        blockedInOneBase(phases).length > 0 ? orderedBases(this.residents.get(name)!.operator, rendering, phases) : [];
      const targetNamespace = objects.some(hasNamespace) ? undefined : rendering.namespace;
      return {
        name,
        folder: name,
        bases,
        after: new Map([...first, ...after]),
        wave: wave + first.length,
        targetNamespace,
      };
    });
    return [
      ...first.map(([name]) => ({ name, folder: SHARED_FOLDER, bases: [], after: new Map(), wave: 0 })),
      ...units,
    ];
  }
}

function hasNamespace({ kind, metadata }: Manifest): boolean {
  return metadata.namespace !== undefined || kind === 'Namespace';
}
