import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { transformSync } from 'esbuild';
import { scratch } from './files';
import { ROOT, run } from './tools';

/** Runs an example's app in a copy of its folder, where it writes dist/. */
export function synthExample(name: string) {
  const folder = scratch();
  cpSync(join(ROOT, 'examples', name), folder, { recursive: true });
  const { code } = transformSync(readFileSync(join(folder, 'main.ts'), 'utf8'), { loader: 'ts', format: 'cjs' });
  const env = { CDK8S_OUTDIR: join(folder, 'dist') };
  const { status, stderr } = run(process.execPath, ['-'], { cwd: ROOT, env, input: code });
  if (status !== 0) throw new Error(stderr);
  return { folder, stderr };
}
