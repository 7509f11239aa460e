/** Loads all that `opsynth verify` is given. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { OpsynthError } from '../../base/errors';
import { together } from '../../base/run';
import { readText } from '../../base/text';
import { CONFIG_FILE } from '../../config/file';
import type { Warn } from '../../diagnostics/warning';
import type { Manifest } from '../../kube/object/manifest';
import { parseManifests } from '../../kube/object/read';
import { Resources } from '../../kube/schema/resources';
import type { OperatorOptions } from '../../operator/options/options';
import { inferNamespace } from '../../operator/pipeline/infer';
import { halvesOf } from '../../operator/tenant/halves';
import { GITOPS_FOLDER } from '../../outputs/gitops/units';
import type { Split } from '../../verify/checks/tenant';
import type { TrialOperator } from '../../verify/verify';
import { loadResources, type Part } from '../review/parts';
import { Sides } from '../review/sides';
import { isShared } from './order';

const [ADMIN_FILE, TENANT_FILE] = ['split/admin.k8s.yaml', 'split/tenant.k8s.yaml'];

export interface VerifyPaths {
  /**
   * What to verify, as a side of a review is named.
   * @default - opsynth.yaml, or else dist
   */
  readonly path?: string;
  /**
   * How to install `path` and `upgradeFrom`, where they are sources.
   * @default - as the source has it
   */
  readonly install?: OperatorOptions;
  /**
   * The only environment to verify.
   * @default - all
   */
  readonly environment?: string;
  /**
   * Whether what Flux and Argo CD objects install is verified too.
   * @default true
   */
  readonly expand?: boolean;
  /**
   * The side to install first.
   * @default - the cluster is empty
   */
  readonly upgradeFrom?: string;
  /**
   * Files, folders or kustomizations of the team's own custom resources.
   * @default - none
   */
  readonly resources?: readonly string[];
  /**
   * Sides that the cluster has already.
   * @default - none
   */
  readonly with?: readonly string[];
}

export type Install = Part & TrialOperator;

interface Inputs {
  readonly installs: readonly Install[];
  readonly before?: readonly Part[];
  readonly prerequisites: readonly Manifest[];
  readonly resources: readonly Manifest[];
  /** Closed, so no copy of a revision is left on the disk. It can still tell where a finding is. */
  readonly sides: Sides;
}

export async function loadInputs(paths: VerifyPaths, warn: Warn): Promise<Inputs> {
  const { path = defaultPath(), upgradeFrom, resources = [], with: prerequisites = [] } = paths;
  if ([path, upgradeFrom, ...resources, ...prerequisites].filter((one) => one === '-').length > 1) {
    throw new OpsynthError('stdin', 'it is named twice, and can be read only once', 'name a file for one of them');
  }
  const [sides, others] = [
    new Sides(paths.install, warn, paths.environment, paths.expand),
    new Sides(undefined, warn, undefined, paths.expand),
  ];
  try {
    const [before, after] =
      upgradeFrom === undefined ? [undefined, await sides.load(path)] : await sides.loadPair(upgradeFrom, path);
    const installs = after.filter(isInstalled);
    if (installs.length === 0) {
      throw new OpsynthError(path, 'there is nothing to verify', 'check the path, or build first');
    }
    return {
      installs: installs.map((part) => ({
        ...part,
        options: part.rendering?.options,
        split: splitOf(part),
        isShared: isShared(part),
      })),
      before: before?.filter(isInstalled),
      prerequisites: (await together(prerequisites.map((one) => others.load(one))))
        .flat()
        .filter(isInstalled)
        .flatMap(({ objects }) => objects),
      resources: loadResources(resources, warn),
      sides,
    };
  } finally {
    sides.close();
    others.close();
  }
}

/** The objects for Flux and Argo CD only say how the other folders are applied, and may be meant for another cluster. */
function isInstalled({ folder }: Part): boolean {
  return !folder.split('/').includes(GITOPS_FOLDER);
}

function defaultPath(): string {
  const found = [CONFIG_FILE, 'dist'].find((path) => existsSync(path));
  if (found) return found;
  const remedy = 'name an output folder, a source or a project file';
  throw new OpsynthError('.', `there is no ${CONFIG_FILE} and no dist folder here`, remedy);
}

/** The halves of an output folder are read as they are, since someone may have edited them. */
function splitOf({ kind, path, objects, rendering }: Part): Split | undefined {
  if (rendering) {
    return rendering.scope === 'namespaced' ? { ...halvesOf(rendering), namespace: rendering.namespace } : undefined;
  }
  if (kind !== 'output' || !existsSync(join(path, TENANT_FILE))) return undefined;
  const [admin = [], tenant = []] = [ADMIN_FILE, TENANT_FILE].map((file) =>
    parseManifests(readText(join(path, file)), join(path, file)),
  );
  return { admin, tenant, namespace: inferNamespace(objects, new Resources(objects), undefined) ?? 'default' };
}
