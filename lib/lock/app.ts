/** The lock of a cdk8s app. It has an entry for each remote source, by the source's name. */
import { appendFileSync } from 'node:fs';
import { OpsynthError, type Problem } from '../base/errors';
import { clone } from '../base/json';
import { withoutPasswords } from '../base/redact';
import { kindsOfSource, loadPin, nameOfPin, resolvePin, type OneSource } from '../sources/kinds';
import {
  isRemotePin,
  type Pin,
  type PinChange,
  type PinnedSource,
  type Resolved,
  type SourceContext,
} from '../sources/source-kind';
import { LockFile } from './file';
import { withoutOwner, type LockEntry, type LockOwner } from './format';
import { resolveLocked } from './locked-sources';

/** What the lock's entries name as the file that they belong to. */
export const APP_FILE = 'cdk8s.yaml';

/** The variable in which a command that runs the app gives it an `AppRun`. */
export const APP_RUN = 'OPSYNTH_APP_RUN';

/** Under a command that must not change the lock yet, the app writes down what it has loaded instead. */
export interface AppRun {
  /** The file that takes a `LoadedByApp` on each line. */
  readonly log: string;
  /** Moves the sources of these names, or all. */
  readonly update?: Omit<PinChange, 'from'> & { readonly names: readonly string[] };
}

export interface LoadedByApp extends Omit<Resolved, 'source'> {
  readonly lockFile: string;
  readonly owner: LockOwner;
  readonly from?: Pin;
  readonly isUpdated?: boolean;
  /** Present where the app asks for something else than the lock holds, and was given what it holds. */
  readonly mismatch?: Problem;
}

export function withEntry(entries: readonly LockEntry[], owner: LockOwner, pin: Pin): LockEntry[] {
  const others = entries.filter(({ config, operator }) => config !== owner.config || operator !== owner.operator);
  // A source on this machine needs an entry only for what it downloads.
  return isRemotePin(pin) || 'dependencies' in pin ? [...others, { ...pin, ...owner }] : others;
}

/** Loads a source as the lock holds it. One that the lock lacks is resolved, and added. */
export async function loadLocked(
  spec: OneSource,
  context: SourceContext & { lockFile: string },
): Promise<PinnedSource> {
  const { lockFile } = context;
  const run = JSON.parse(process.env[APP_RUN] ?? 'null') as AppRun | null;
  const name = withoutPasswords(typeof spec === 'string' ? spec : kindsOfSource(spec)[0]!.nameOfSpec(spec));
  const [file, owner] = [new LockFile(lockFile), { config: APP_FILE, operator: name }];
  const entry = file.entries.find(({ config, operator }) => config === APP_FILE && operator === name);
  const from = entry && withoutOwner(entry);
  const { names = [], ...change } = run?.update ?? {};
  const isUpdated =
    run?.update && (names.length === 0 || names.includes(name) || (from && names.includes(nameOfPin(from))));
  let mismatch: Problem | undefined;
  const keep = (error: unknown): Resolved => {
    if (!run || !(error instanceof OpsynthError) || error.code !== 'lock-mismatch') throw error;
    mismatch = error.problem;
    return { pin: from! };
  };
  const resolved = isUpdated
    ? resolvePin(spec, context, { ...change, from })
    : resolveLocked({ spec, pin: from }, context, 'the app').catch(keep);
  const { source, asks, ...loaded } = await loadPin(spec, await resolved, context);
  // Which Helm rendered the output is no part of an app's lock, so a machine with another does not change it.
  const pin = clone({ ...loaded.pin, helm: undefined });
  const entries = withEntry(file.entries, owner, pin);
  if (run) {
    const line: LoadedByApp = { ...loaded, pin, lockFile, owner, from, isUpdated, mismatch };
    // A chart is loaded again where another source defines an API that it asks for.
    context.memo.once(`logged ${JSON.stringify(line)}`, () => appendFileSync(run.log, `${JSON.stringify(line)}\n`));
  } else if (!file.holds(entries)) file.write(entries);
  return { pin, source, asks };
}
