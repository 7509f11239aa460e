/** Runs a cdk8s app as `cdk8s synth` does, but into an empty folder aside. */
import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { onFile, OpsynthError } from '../base/errors';
import { readIfThere, statIfThere } from '../base/files';
import { groupBy, stringAt } from '../base/json';
import { readText } from '../base/text';
import { parseYaml } from '../base/yaml/read';
import { SYNTH_OUTPUT } from '../build/guards';
import { CONFIG_FILE } from '../config/file';
import { filesBelow } from '../folder/leftovers';
import { APP_FILE, APP_RUN, withEntry, type AppRun, type LoadedByApp } from '../lock/app';
import { LockFile } from '../lock/file';
import type { LockEntry } from '../lock/format';

export interface AppOptions {
  /** @default - `app` of cdk8s.yaml */
  readonly app?: string;
  /** @default - CDK8S_OUTDIR, or `output` of cdk8s.yaml, or dist */
  readonly output?: string;
}

export interface AppOutput {
  /** Where the app has written, until `close` is called. */
  readonly folder: string;
  readonly loaded: readonly LoadedByApp[];
}

export class App {
  public readonly outdir: string;
  private readonly command: string;
  private readonly scratch: string;
  private runs = 0;

  constructor(options: AppOptions = {}) {
    const [settings] = statIfThere(APP_FILE) ? parseYaml(readText(APP_FILE), APP_FILE) : [];
    const app = options.app ?? stringAt(settings?.value, 'app');
    if (!app) {
      const remedy = `add 'app: COMMAND' to it, or start a project with 'opsynth init --cdk8s'; for an ${CONFIG_FILE}, run 'opsynth build'`;
      throw new OpsynthError(APP_FILE, statIfThere(APP_FILE) ? 'it names no app' : 'there is no such file', remedy);
    }
    this.command = app;
    this.outdir = options.output || process.env.CDK8S_OUTDIR || stringAt(settings?.value, 'output') || 'dist';
    this.scratch = onFile(tmpdir(), () => mkdtempSync(join(tmpdir(), 'opsynth-synth-')));
  }

  /** Changes neither the output folder nor a lock. `show` takes what the app prints. */
  public run(show: (text: string) => void, update?: AppRun['update']): AppOutput {
    const { command, outdir } = this;
    const folder = join(this.scratch, String(this.runs++));
    const run: AppRun = { log: `${folder}.log`, update };
    mkdirSync(folder);
    const env = {
      ...process.env,
      // Node's ten frames may all be opsynth's, and none the app's.
      NODE_OPTIONS: `--stack-trace-limit=50 ${process.env.NODE_OPTIONS ?? ''}`,
      CDK8S_OUTDIR: folder,
      [SYNTH_OUTPUT]: resolve(outdir),
      [APP_RUN]: JSON.stringify(run),
    };
    const { status, signal, error, stdout, stderr } = spawnSync(command, {
      shell: true,
      env,
      encoding: 'utf8',
      maxBuffer: 1 << 30,
    });
    show(`${stdout ?? ''}${withShortTrace(stderr ?? '')}`.replaceAll(folder, () => outdir));
    if (status !== 0) {
      const cause = `the app failed (${error?.message ?? signal ?? `exit code ${status}`}), so ${outdir} is unchanged`;
      throw new OpsynthError(command, cause, 'see its message above');
    }
    if (filesBelow(folder).length === 0) {
      const remedy =
        "call app.synth(), or writeOutputs with an 'outdir' at or below app.outdir, and give the App no 'outdir' of its own";
      throw new OpsynthError(command, 'the app wrote nothing to the folder that CDK8S_OUTDIR names', remedy);
    }
    const lines = String(readIfThere(run.log) ?? '')
      .split('\n')
      .filter(Boolean);
    return { folder, loaded: lines.map((line) => JSON.parse(line) as LoadedByApp) };
  }

  public close(): void {
    rmSync(this.scratch, { recursive: true, force: true });
  }
}

/** What Node prints of an uncaught OpsynthError: the line that threw it, the message, the frames, its fields and Node's version. */
const CRASH = /^.+:\d+\n.*\n\s*\^+\n+OpsynthError: ([^]*?)\n((?: {4}at .*\n)+)[^]*?^Node\.js v.*\n/m;

/** Such an error is about the app's input, so its message and the app's own frames tell all. */
function withShortTrace(stderr: string): string {
  const isOwn = (frame: string): boolean => /:\d+:\d+/.test(frame) && !/\bnode:|node_modules/.test(frame);
  return stderr.replaceAll('\r\n', '\n').replace(CRASH, (_crash, message: string, frames: string) => {
    const own = frames.split('\n').filter(isOwn).slice(-3);
    return [`error: ${message}`, ...own.map((frame) => frame.replace(/ \{$/, '')), ''].join('\n');
  });
}

/** The locks that must change to hold what the app has loaded, and no source that it no longer names. */
export function locksOf({ loaded }: AppOutput): { file: LockFile; entries: LockEntry[] }[] {
  return [...groupBy(loaded, ({ lockFile }) => lockFile)].flatMap(([path, sources]) => {
    const file = new LockFile(path);
    const others = file.entries.filter(({ config }) => config !== APP_FILE);
    const entries = sources.reduce((all, { owner, pin }) => withEntry(all, owner, pin), others);
    return file.holds(entries) ? [] : { file, entries };
  });
}
