/** The peer of `opsynth verify` in the benchmark: starts the same server, and applies a file with kubectl. */
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { ControlPlane } from '../lib/verify/server/control-plane';
import { findPrograms } from '../lib/verify/server/programs';

async function apply(kubectl: string, file: string): Promise<void> {
  const plane = new ControlPlane(findPrograms());
  try {
    await plane.start();
    const server = [`--server=${plane.url}`, `--token=${plane.token}`, `--certificate-authority=${plane.caFile}`];
    const flags = [...server, '--kubeconfig=/dev/null', `--cache-dir=${join(plane.folder, 'cache')}`];
    const run = (): number | null =>
      spawnSync(kubectl, [...flags, 'apply', '--server-side', '--validate=strict', '-f', file], { stdio: 'ignore' })
        .status;
    // The first run fails on the custom resources, whose CRDs it has only just made.
    if (run() !== 0 && run() !== 0) process.exitCode = 2;
  } finally {
    await plane.stop();
  }
}

void apply(process.argv[2]!, process.argv[3]!);
