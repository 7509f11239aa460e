/** Makes the folders of one environment: one for each operator, one for what they share, and those for Flux and Argo CD. */
import { formatObjectName, OpsynthError, type Problem } from '../base/errors';
import type { Path } from '../base/json';
import type { OutputOptions } from '../config/output-options';
import type { Environment, ProjectFile } from '../config/project';
import type { Reporter } from '../diagnostics/report';
import { SHARED_FOLDER } from '../folder/layout';
import { isCombined } from '../folder/output-index';
import { groupKindOf, nameOf, type Manifest } from '../kube/object/manifest';
import { parseManifests } from '../kube/object/read';
import { crdsByKind } from '../kube/ordering/needs';
import { phasesOf } from '../kube/ordering/phases';
import { mergedImages } from '../operator/checks/mirror';
import type { Renderable, Rendering } from '../operator/pipeline/rendering';
import { withNullsAllowedBy } from '../operator/stages/nulls';
import { blockedInOneBase, orderedBases } from '../outputs/gitops/bases';
import { controllerFolders, undecrypted, underControllers } from '../outputs/gitops/controllers';
import { isFluxOwnName } from '../outputs/gitops/flux';
import { objectsAmong } from '../outputs/gitops/neighbours';
import type { GitOpsOptions, OperatorGitOps } from '../outputs/gitops/options';
import { orderOperators, type Order } from '../outputs/gitops/order';
import { plainBase } from '../outputs/gitops/plain-base';
import type { Unit } from '../outputs/gitops/units';
import type { Files } from '../outputs/output';
import type { LoadedOperator } from './load';
import type { OutputContext } from './output-context';
import { outputFiles } from './outputs';

/** What Flux and Argo CD call the folder of shared objects. */
const SHARED_NAME = 'shared';

export interface PlannedOperator {
  readonly operator: Renderable;
  readonly dependsOn: readonly string[];
  readonly gitops?: OperatorGitOps;
  readonly outputs: OutputOptions;
  readonly context: Omit<OutputContext, 'outdir'>;
  /** The file and line of a path of its settings. */
  readonly placeOf?: (path: Path) => string;
}

export class EnvironmentOutput {
  public readonly order: Order;
  /** Each operator's install, without the objects that are shared. */
  public readonly renderings = new Map<string, Rendering>();
  private readonly kinds: ReadonlySet<string>;

  /**
   * @param operators by their folders; '' is an operator that has the output folder to itself
   * @param place where errors are
   */
  constructor(
    public readonly operators: ReadonlyMap<string, PlannedOperator>,
    private readonly gitops: GitOpsOptions,
    private readonly environment: string | undefined,
    private readonly place: string,
  ) {
    const whole = new Map([...operators].map(([name, { operator }]) => [name, operator.render()]));
    const crds = crdsByKind([...whole.values()].flatMap(({ objects }) => objects));
    for (const [name, one] of whole) whole.set(name, { ...one, objects: withNullsAllowedBy(crds, one) });
    const given = [...operators].map(([name, { dependsOn }]) => {
      const objects = name ? objectsAmong(name, whole, gitops.argocd !== undefined) : whole.get(name)!.objects;
      return [name, { dependsOn, objects }] as const;
    });
    this.order = orderOperators(new Map(given), place);
    for (const { name, objects } of this.order.steps) this.renderings.set(name, { ...whole.get(name)!, objects });
    this.kinds = new Set(crds.keys());
  }

  /** Whether Flux or Argo CD objects are written. */
  public get hasControllers(): boolean {
    return (this.gitops.flux ?? this.gitops.argocd) !== undefined;
  }

  /** One operator's files. A warning about something that the environment takes care of is left out. */
  public filesOf(name: string, outdir: string, reporter: Reporter): Files {
    const { operator, outputs, context, gitops } = this.operators.get(name)!;
    const rendering = this.renderings.get(name)!;
    const provided = new Set(rendering.objects.filter((object) => this.kinds.has(groupKindOf(object))).map(nameOf));
    const isOpen = ({ id, object }: Problem): boolean =>
      id !== 'crd-needed' || !object || !provided.has(formatObjectName(object));
    const relay = (warnings: readonly Problem[]): void =>
      reporter.relay(warnings.filter(isOpen).flatMap((warning) => underControllers(warning, this.gitops)));
    const filtered = { ...reporter, relay, warn: (warning: Problem) => relay([warning]) };
    relay(
      mergedImages(
        rendering.records,
        [...this.renderings.values()].map(({ records }) => records),
      ),
    );
    relay(undecrypted(rendering.objects, this.gitops, gitops));
    return outputFiles(operator, rendering, outputs, filtered, {
      ...context,
      outdir,
      isOneOfSeveral: name !== '',
      isUnderFlux: this.gitops.flux !== undefined,
    });
  }

  /** The folders that are no operator's own, by their paths below the environment's. */
  public commonFolders(): Map<string, Files> {
    const { shared } = this.order;
    const folders = new Map(shared.length > 0 ? [[SHARED_FOLDER, plainBase(SHARED_NAME, shared)]] : []);
    if (!this.hasControllers) return folders;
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

  /** The folders as Flux and Argo CD are given them. */
  public units(): Unit[] {
    const hasShared = this.order.shared.length > 0;
    if (hasShared && this.operators.has(SHARED_NAME)) {
      const cause = `the operator '${SHARED_NAME}' has the name that Flux and Argo CD need for ${SHARED_FOLDER}`;
      throw new OpsynthError(this.place, cause, 'give it another key');
    }
    const taken = [...this.operators.keys()].find((name) => this.gitops.flux && isFluxOwnName(name, this.gitops.flux));
    if (taken !== undefined) {
      const cause = `the Kustomization of the operator '${taken}' would replace the one that 'flux bootstrap' makes, and Flux would delete all that that one has applied`;
      throw new OpsynthError(this.operators.get(taken)!.placeOf?.([]) ?? this.place, cause, 'give it another key');
    }
    const first = hasShared ? [[SHARED_NAME, 'it holds Namespaces and CRDs that several operators use'] as const] : [];
    const units = this.order.steps.map(({ name, objects, after, wave }): Unit => {
      const rendering = this.renderings.get(name)!;
      const phases = phasesOf(objects);
      const bases =
        blockedInOneBase(phases).length > 0 ? orderedBases(this.operators.get(name)!.operator, rendering, phases) : [];
      const targetNamespace = objects.some(hasNamespace) ? undefined : rendering.namespace;
      return {
        name,
        folder: name,
        bases,
        after: new Map([...first, ...after]),
        wave: wave + first.length,
        targetNamespace,
        gitops: this.operators.get(name)!.gitops,
      };
    });
    return [
      ...first.map(([name]) => ({ name, folder: SHARED_FOLDER, bases: [], after: new Map(), wave: 0 })),
      ...units,
    ];
  }
}

/** An environment of a project file. An operator that is not enabled in it is taken to be part of the cluster already. */
export function environmentOutput(
  { file, baseDir }: ProjectFile,
  { name, gitops }: Environment,
  loaded: readonly LoadedOperator[],
): EnvironmentOutput {
  const enabled = new Set(loaded.map(({ config }) => config.operator));
  const operators = loaded.map(
    ({ config: { operator: key = '', settings, dependsOn, gitops: own, release, placeOf }, operator }) => {
      const context = { baseDir, pull: settings.pull, release };
      const planned = {
        operator,
        dependsOn: dependsOn.filter((one) => enabled.has(one)),
        gitops: own,
        outputs: settings.outputs ?? {},
        context,
        placeOf,
      };
      return [key, planned] as const;
    },
  );
  return new EnvironmentOutput(new Map(operators), gitops, name, file);
}

function hasNamespace({ kind, metadata }: Manifest): boolean {
  return metadata.namespace !== undefined || kind === 'Namespace';
}
