/** `opsynth verify` of Porter, beside starting the same server and applying with kubectl. */
import { join } from 'node:path';
import { ROOT } from './inputs';
import { inTurns, type Cost } from './measure';
import { opsynth, program } from './programs';
import { heading, ratio, row, shown } from './table';

export function compareVerify(scratch: string): void {
  heading('Input', 'Start the server, kubectl apply', 'opsynth verify', 'Time');
  for (const folder of ['dist/cluster', 'dist/namespaced']) {
    const file = join(ROOT, folder, 'porter-operator.k8s.yaml');
    const jobs = [
      { command: [process.execPath, join(__dirname, 'kubectl-apply.js'), program('kubectl'), file] },
      opsynth('verify', join(ROOT, folder)),
    ];
    const [theirs, ours] = inTurns(jobs, 5, scratch) as [Cost, Cost];
    row(`Porter, ${folder}`, shown(theirs), shown(ours), ratio(ours.seconds, theirs.seconds));
  }
}
