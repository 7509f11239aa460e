/** Runs a cdk8s app as `cdk8s synth` does, but into an empty folder aside. The output folder changes only once the app has succeeded. */
import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { onFile, OpsynthError } from '../base/errors';
import { statIfThere } from '../base/files';
import { stringAt } from '../base/json';
import { readText } from '../base/text';
import { parseYaml } from '../base/yaml/read';
import { commit } from '../build/commit';
import { SYNTH_OUTPUT } from '../build/guards';
import { CONFIG_FILE } from '../config/file';
import type { Report } from '../diagnostics/report';
import { filesBelow } from '../folder/leftovers';
import { indexIn, OUTPUT_INDEX } from '../folder/output-index';
import { filesOf, isIndex, parentsOf, type Plan, type Tree } from '../folder/plan';

const CDK8S_FILE = 'cdk8s.yaml';

export interface SynthOptions {
  /** @default - `app` of cdk8s.yaml */
  readonly app?: string;
  /** @default - CDK8S_OUTDIR, or `output` of cdk8s.yaml, or dist */
  readonly output?: string;
  /** Compare, and write nothing. */
  readonly check?: boolean;
  /** Takes what the app prints. */
  readonly show: (text: string) => void;
}

export interface SynthResult {
  readonly outdir: string;
  readonly files: readonly string[];
  /** What differs from the app's output, a line each. Empty unless `check` is set. */
  readonly drift: readonly string[];
}

export function synth(options: SynthOptions, report: Report): SynthResult {
  const [settings] = statIfThere(CDK8S_FILE) ? parseYaml(readText(CDK8S_FILE), CDK8S_FILE) : [];
  const app = options.app ?? stringAt(settings?.value, 'app');
  if (!app) {
    const remedy = `add 'app: COMMAND' to it, or start a project with 'opsynth init --cdk8s'; for an ${CONFIG_FILE}, run 'opsynth build'`;
    throw new OpsynthError(CDK8S_FILE, statIfThere(CDK8S_FILE) ? 'it names no app' : 'there is no such file', remedy);
  }
  const outdir = options.output || process.env.CDK8S_OUTDIR || stringAt(settings?.value, 'output') || 'dist';
  const began = performance.now();
  const tree = runApp(app, outdir, options.show);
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
  const { files, drift } = commit({ output }, { check: options.check, guard }, report);
  for (const place of others) {
    report.warn({
      id: 'output-not-synthesized',
      place,
      cause: "the app does not write this, so 'cdk8s synth' would delete it",
      remedy: 'delete it, or move it out of the output folder',
    });
  }
  const stale = [...others].filter((file) => options.check && file.endsWith('.k8s.yaml'));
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

function runApp(app: string, outdir: string, show: (text: string) => void): Tree {
  const aside = onFile(tmpdir(), () => mkdtempSync(join(tmpdir(), 'opsynth-synth-')));
  try {
    const env = { ...process.env, CDK8S_OUTDIR: aside, [SYNTH_OUTPUT]: resolve(outdir) };
    const { status, signal, error, stdout, stderr } = spawnSync(app, {
      shell: true,
      env,
      encoding: 'utf8',
      maxBuffer: 1 << 30,
    });
    show(`${stdout ?? ''}${stderr ?? ''}`.replaceAll(aside, () => outdir));
    if (status !== 0) {
      const cause = `the app failed (${error?.message ?? signal ?? `exit code ${status}`}), so ${outdir} is unchanged`;
      throw new OpsynthError(app, cause, 'see its message above');
    }
    const paths = filesBelow(aside);
    if (paths.length === 0) {
      const remedy = "give writeOutputs an 'outdir' at or below app.outdir, and give the App no 'outdir' of its own";
      throw new OpsynthError(app, 'the app wrote nothing to the folder that CDK8S_OUTDIR names', remedy);
    }
    return new Map(paths.map((path) => [path, onFile(join(outdir, path), () => readFileSync(join(aside, path)))]));
  } finally {
    rmSync(aside, { recursive: true, force: true });
  }
}
