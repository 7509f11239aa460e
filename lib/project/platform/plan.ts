/** Makes the output of a project file that has `operators`, and compares it with the output folder. */
import { join, posix } from 'node:path';
import { readOutputIndex } from '../../base/output-index';
import type { Reporter } from '../../diagnostics/report';
import { originOf } from '../../kube/manifest';
import { shareSchemas, type Files } from '../../outputs/output';
import { isIndex, planChanges, treeOf, type Plan } from '../../outputs/plan';
import { Progress } from '../../registry/progress';
import { Failures, folderOf } from '../failures';
import { projectNameOf, protectInputs, warnOfUnlisted } from '../guards';
import { Loader, type Loaded } from '../load';
import { lockChangesOf, type LockChanges } from '../lock-changes';
import { membersOf, type Cluster, type ProjectFile } from '../project-file';
import { clustersOf, requireOperators } from '../read-project';
import { ClusterOutput } from './cluster';
import { Warnings } from './warnings';

export interface Choice {
  /** @default - all */
  readonly environment?: string;
  /** @default - all */
  readonly operators?: readonly string[];
}

export function clusterOutputOf(
  { file }: ProjectFile,
  { environment, members, gitops }: Cluster,
  loaded: readonly Loaded[],
): ClusterOutput {
  const enabled = new Set(members.map(({ operator }) => operator));
  const residents = loaded
    .filter(({ member }) => members.includes(member))
    // An operator that is not enabled here is taken to be part of the cluster already.
    .map(
      ({ member, operator }) =>
        [member.operator!, { operator, dependsOn: member.dependsOn.filter((one) => enabled.has(one)) }] as const,
    );
  return new ClusterOutput(new Map(residents), gitops, environment, file);
}

/** The order and the shared objects depend on all of an environment's operators, so those are loaded even where one is chosen. */
export function planPlatform(
  project: ProjectFile,
  outdir: string,
  choice: Choice,
  reporter: Reporter,
): { plan: Plan } & LockChanges {
  const { environment, operators = [] } = choice;
  requireOperators(project, operators);
  const isChosen = (name: string): boolean =>
    operators.length === 0 || operators.includes(name) || name.startsWith('_');
  const clusters = clustersOf(project, environment);
  const loader = new Loader(project);
  const loaded = showing('reading', project.file, () => loader.load(membersOf({ clusters })));
  for (const { operator } of loaded) shareSchemas(operator.render().objects);

  const [failures, warnings] = [new Failures(), new Warnings(reporter)];
  const folders = new Map<string, ReadonlyMap<string, Buffer> | undefined>();
  for (const folder of builtBefore(outdir)) {
    const [first = '', second = ''] = folder.split('/');
    const hasEnvironments = project.clusters[0]?.environment !== undefined;
    if ((environment ?? first) !== first || !isChosen(hasEnvironments ? second : first)) folders.set(folder, undefined);
  }
  for (const cluster of clusters) {
    const prefix = cluster.environment ?? '';
    const output = failures.attempt(cluster, () => clusterOutputOf(project, cluster, loaded));
    if (!output) continue;
    for (const [folder, files] of failures.attempt(cluster, () => output.commonFolders()) ?? []) {
      folders.set(posix.join(prefix, folder), asBytes(files));
    }
    for (const member of cluster.members.filter(({ operator }) => isChosen(operator!))) {
      const { config } = member;
      const folder = folderOf(member);
      const own = warnings.reporterFor(folder, config.accept, (index) => member.placeOf(['accept', index]));
      const context = {
        outdir: join(outdir, prefix),
        baseDir: project.baseDir,
        pull: config.pull,
        release: member.release,
      };
      const make = (): Files => output.filesOf(member.operator!, config.outputs ?? {}, own, context);
      failures.attempt(member, () => folders.set(folder, asBytes(showing('building', folder, make))));
    }
  }
  failures.throwAny();
  warnings.passOn(environment === undefined && operators.length === 0);

  const plan = planChanges(outdir, treeOf(folders, projectNameOf(project.file)));
  protectInputs(
    plan,
    loaded.flatMap(({ operator }) => operator.render().objects.flatMap((object) => originOf(object)?.file ?? [])),
  );
  warnOfUnlisted(plan, reporter);
  return { plan, ...lockChangesOf(loader.pins, loaded) };
}

function builtBefore(outdir: string): string[] {
  return (readOutputIndex(outdir) ?? []).filter(isIndex).map((path) => posix.dirname(path));
}

/** Text is kept as bytes, outside the JavaScript heap, which many environments would fill. */
function asBytes(files: Files): Map<string, Buffer> {
  return new Map([...files].map(([path, text]) => [path, Buffer.from(text)]));
}

function showing<T>(verb: string, name: string, action: () => T): T {
  const progress = new Progress(name);
  progress.step(verb);
  try {
    return action();
  } finally {
    progress.clear();
  }
}
