/** What the library waits for. As a program, it takes a call on standard input, and answers on descriptor 3. */
import { readFileSync, writeFileSync } from 'node:fs';
import { deserialize, serialize } from 'node:v8';
import { OpsynthError, type Problem } from '../base/errors';
import { Memo } from '../base/remember';
import { originOf, type Origin } from '../kube/object/manifest';
import { loadLocked } from '../lock/app';
import type { OneSource } from '../sources/kinds';
import { loadPinnedOf } from '../sources/load';
import type { LoadedSource } from '../sources/source';
import type { SourceContext } from '../sources/source-kind';
import { pullPrevious } from './olm-previous';

/** Origins go by an object's identity, which does not cross to another process. */
async function loadSources(
  specs: readonly OneSource[],
  options: Omit<SourceContext, 'memo'>,
): Promise<{ source: LoadedSource; origins: (Origin | undefined)[] }[]> {
  const context = { ...options, memo: new Memo() };
  const { lockFile } = options;
  const loaded = await loadPinnedOf(
    specs,
    context,
    lockFile ? (spec, own) => loadLocked(spec, { ...own, lockFile }) : undefined,
  );
  return loaded.map((source) => ({ source, origins: source.objects.map(originOf) }));
}

const CALLS = { loadSources, pullPrevious };

export type Calls = typeof CALLS;
export type Answer<Result> = { readonly result: Result } | { readonly problem: Problem };

async function answer(): Promise<Answer<unknown>> {
  const [name, ...args] = deserialize(readFileSync(0)) as [keyof Calls, ...unknown[]];
  try {
    return { result: await (CALLS[name] as (...given: unknown[]) => Promise<unknown>)(...args) };
  } catch (error) {
    if (error instanceof OpsynthError) return { problem: error.problem };
    throw error;
  }
}

void answer().then((result) => {
  writeFileSync(3, serialize(result));
  // Idle connections would keep the process alive.
  process.exit(0);
});
