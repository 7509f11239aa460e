import { OpsynthError } from '../../base/errors';
import { objectsAt, stringAt } from '../../base/json';
import { runSync } from '../../base/run';
import { parseVersion } from '../../base/semver/version';
import type { Installed } from './graph';

const PREFIX = 'olm.operatorframework.io/';

/** The bundle that a Helm release runs, from the annotations of its chart. The helm on PATH finds the cluster as it always does. */
export function installedByHelm(release: string, namespace: string | undefined, packageName: string): Installed {
  const place = `Helm release ${release}`;
  const common = ['--output=json', ...(namespace ? [`--namespace=${namespace}`] : []), '--', release];
  const helm = (...args: string[]): unknown => runHelm(place, [...args, ...common]);
  // After a failed upgrade the newest revision is not the one that runs.
  const deployed = objectsAt(helm('history')).findLast((revision) => revision.status === 'deployed');
  if (!deployed) {
    throw new OpsynthError(
      place,
      'no revision of it is deployed',
      'give the version with --installed, or leave both options out',
    );
  }
  const metadata = helm('get', 'metadata', `--revision=${String(deployed.revision)}`);
  const [owner, name, text] = ['package-name', 'bundle-name', 'bundle-version'].map((key) =>
    stringAt(metadata, 'annotations', PREFIX + key),
  );
  const version = parseVersion(text ?? '');
  if (!version || !name) {
    const remedy = 'give the version with --installed; only a chart that opsynth built from a bundle records it';
    throw new OpsynthError(
      place,
      `helm shows no ${PREFIX}bundle-name and bundle-version among its chart's annotations`,
      remedy,
    );
  }
  if (owner !== packageName) {
    throw new OpsynthError(
      place,
      `it is of package '${owner}', not '${packageName}'`,
      'name another release or package',
    );
  }
  return { name, version };
}

function runHelm(place: string, args: readonly string[]): unknown {
  const { end, stdout, stderr } = runSync('helm', args);
  if (end === 'missing') {
    throw new OpsynthError(place, 'helm is not on PATH', 'install it, or give the version with --installed');
  }
  try {
    if (end === 'done') return JSON.parse(String(stdout));
  } catch {
    // Told below, as a failure of helm.
  }
  const reason = stderr
    .trim()
    .split('\n')
    .at(-1)!
    .replace(/^Error: /, '');
  throw new OpsynthError(
    place,
    `helm failed: ${reason}`,
    "check the release's name, its namespace (-n) and your kubeconfig",
  );
}
