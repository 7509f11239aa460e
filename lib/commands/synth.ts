/** Writes the output folder of a cdk8s app. Unlike `cdk8s synth`, it changes the folder only once the app has succeeded. */
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { formatProblem, onFile, OpsynthError } from '../base/errors';
import { statIfThere } from '../base/files';
import { commit } from '../build/commit';
import { CONFIG_FILE } from '../config/file';
import type { Report } from '../diagnostics/report';
import { filesBelow } from '../folder/leftovers';
import { indexIn, OUTPUT_INDEX } from '../folder/output-index';
import { filesOf, isIndex, parentsOf, type Plan, type Tree } from '../folder/plan';
import { App, locksOf, type AppOptions, type AppOutput } from './app';

export interface SynthOptions extends AppOptions {
  /** Compare, and write nothing. */
  readonly check?: boolean;
  /** Takes what the app prints. */
  readonly show: (text: string) => void;
}

interface SynthResult {
  readonly outdir: string;
  readonly files: readonly string[];
  /** What differs from the app's output, a line each. Empty unless `check` is set. */
  readonly drift: readonly string[];
}

export function synth(options: SynthOptions, report: Report): SynthResult {
  const began = performance.now();
  const app = new App(options);
  try {
    return commitOutput(app.run(options.show), app.outdir, began, options.check, report);
  } finally {
    app.close();
  }
}

function commitOutput(
  written: AppOutput,
  outdir: string,
  began: number,
  check: boolean | undefined,
  report: Report,
): SynthResult {
  const mismatch = written.loaded.find((one) => one.mismatch)?.mismatch;
  if (mismatch && check) return { outdir, files: [], drift: [formatProblem(mismatch)] };
  if (mismatch) throw new OpsynthError(mismatch, mismatch.cause, mismatch.remedy);
  const read = (path: string): Buffer => onFile(join(outdir, path), () => readFileSync(join(written.folder, path)));
  const tree = new Map(filesBelow(written.folder).map((path) => [path, read(path)]));
  const lock = locksOf(written).map((change) => ({
    ...change,
    drift: `${change.file.path}: does not list the sources of the app`,
    note: `${change.file.path} now holds the sources of the app. Commit it.`,
  }));
  const present = filesBelow(outdir);
  const claimed = [
    ...filesOf(tree).filter((path) => !isListed(tree, path)),
    ...present.filter((path) => isAppsIndex(outdir, path)),
  ];
  const others = new Set<string>();
  const guard = ({ ours }: Plan): void => {
    for (const path of present.filter((one) => !tree.has(one) && !ours.has(one))) others.add(join(outdir, path));
  };
  const output = { outdir, began, claimed, makeTree: () => tree };
  const { files, drift } = commit({ output, lock }, { check, guard }, report);
  for (const place of others) {
    report.warn({
      id: 'output-not-synthesized',
      place,
      cause: "the app does not write this, so 'cdk8s synth' would delete it",
      remedy: 'delete it, or move it out of the output folder',
    });
  }
  const stale = [...others].filter((file) => check && file.endsWith('.k8s.yaml'));
  return { outdir, files, drift: [...drift, ...stale.map((file) => `${file}: not built; delete it`)] };
}

/** Whether a file is in an output folder. The rest come from stock `app.synth()`, which replaces whatever is there. */
function isListed(tree: Tree, path: string): boolean {
  const lists = (folder: string): boolean =>
    String(tree.get(folder + OUTPUT_INDEX) ?? '')
      .split('\n')
      .includes(path.slice(folder.length));
  return ['', ...parentsOf(path).map((parent) => `${parent}/`)].some(lists);
}

/** The output folders in an app's folder are the app's, unless a project file built them. */
function isAppsIndex(outdir: string, path: string): boolean {
  if (!isIndex(path) || (path === OUTPUT_INDEX && statIfThere(CONFIG_FILE))) return false;
  return indexIn(dirname(join(outdir, path)))?.project === undefined;
}
