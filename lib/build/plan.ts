/** Gathers the files of a build, one environment after another. Every way to write an output folder makes such a plan. */
import { join, posix } from 'node:path';
import { Failures } from '../config/failures';
import type { Report } from '../diagnostics/report';
import { foldersBuiltIn, treeOf, type Tree } from '../folder/plan';
import { Spool } from '../folder/spool';
import { originOf, sharedPartsOf } from '../kube/object/manifest';
import type { Files } from '../outputs/output';
import { isImageLocation } from '../registry/oci/reference';
import { pathFrom } from '../sources/local/files';
import type { PlannedOutput } from './commit';
import type { EnvironmentOutput } from './environment';

export class BuildPlan implements PlannedOutput {
  public readonly began = performance.now();
  /** Add the errors of loading too, so that one run reports them all. */
  public readonly failures = new Failures();
  public readonly inputs = new Set<string>();
  private readonly folders = new Map<string, Tree>();
  private readonly spool = new Spool();

  /**
   * @param project the name of the project file, as the output folder records it
   * @param keeps for a partial build, whether a folder of an earlier build stays as it is
   */
  constructor(
    public readonly outdir: string,
    private readonly report: Report,
    private readonly project?: string,
    private readonly keeps?: (folder: string) => boolean,
  ) {}

  public get isWhole(): boolean {
    return !this.keeps;
  }

  /**
   * @param environment its folder below the output folder
   * @param names the operators to build
   */
  public add(output: EnvironmentOutput, environment = '', names: Iterable<string> = output.operators.keys()): void {
    for (const { operator, outputs, context } of output.operators.values()) {
      const { objects } = operator.render();
      // The text of a frozen schema is made once for all the outputs and environments.
      objects.flatMap(sharedPartsOf).forEach(Object.freeze);
      const previous = [outputs.olm?.previous ?? []].flat().filter((location) => !isImageLocation(location));
      for (const path of previous) this.inputs.add(pathFrom(context.baseDir, path));
      for (const file of objects.flatMap((object) => originOf(object)?.file ?? [])) this.inputs.add(file);
    }
    for (const [folder, files] of this.failures.attempt({ environment }, () => output.commonFolders()) ?? []) {
      this.set(posix.join(environment, folder), files);
    }
    for (const name of names) {
      const { placeOf } = output.operators.get(name)!;
      const folder = name && posix.join(environment, name);
      const { accept } = output.renderings.get(name)!.options;
      const reporter = this.report.forFolder(folder, accept, placeOf);
      this.failures.attempt({ environment, operator: name, placeOf }, () =>
        this.set(folder, output.filesOf(name, join(this.outdir, folder), reporter)),
      );
    }
  }

  /** Leaves out every file whose path in its folder fails the test. */
  public keepOnly(test: (path: string) => boolean): void {
    for (const [folder, files] of this.folders) {
      this.folders.set(folder, new Map([...files].filter(([path]) => test(path))));
    }
  }

  public readonly makeTree = (): Tree => {
    this.failures.throwAny();
    const kept = this.keeps ? foldersBuiltIn(this.outdir).filter(this.keeps) : [];
    return treeOf(new Map([...kept.map((folder) => [folder, undefined] as const), ...this.folders]), this.project);
  };

  private set(folder: string, files: Files): void {
    this.folders.set(folder, new Map([...files].map(([path, text]) => [path, this.spool.keep(text)])));
  }
}
