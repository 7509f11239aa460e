/** Which operator of a project file a release is of. */
import { OpsynthError } from '../base/errors';
import { parseVersion } from '../base/semver/version';
import { listed } from '../base/words';
import { folderOf } from './failures';
import { operatorsIn, type Choice, type OperatorConfig, type ProjectFile } from './project';
import { chooseEnvironments, requireOperators } from './read';
import type { ReleaseValues } from './release-values';

/** A version has one content, so a release is of one operator as one environment has it. */
export function chooseReleased(project: ProjectFile, { environment, operators = [] }: Choice): OperatorConfig {
  requireOperators(project, operators);
  const chosen = operatorsIn(chooseEnvironments(project, environment)).filter(
    ({ operator }) => operators.length === 0 || operators.includes(operator!),
  );
  if (chosen.length === 1) return chosen[0]!;
  const cause = `a release is of one operator, and this chooses ${listed(chosen.map(folderOf)) || 'none that is enabled'}`;
  throw new OpsynthError(project.file, cause, "name the operator, and with 'environments' also give --env");
}

export function withRelease(project: ProjectFile, released: OperatorConfig, release: ReleaseValues): ProjectFile {
  const { settings } = released;
  const { helm, olm } = settings.outputs ?? {};
  if (release.chartVersion && !helm) {
    throw new OpsynthError('--chart-version', 'no chart is built', "set 'outputs.helm'");
  }
  if (release.channels && !olm) throw new OpsynthError('--channel', 'no bundle is built', "set 'outputs.olm'");
  const containers = { ...settings.images?.containers, ...release.images };
  const changed: OperatorConfig = {
    ...released,
    release,
    settings: {
      ...settings,
      version: release.version ?? settings.version,
      images: release.images ? { ...settings.images, containers } : settings.images,
      outputs: helm
        ? { ...settings.outputs, helm: { ...helm, version: chartVersionOf(helm.version, release) } }
        : settings.outputs,
    },
  };
  const environments = project.environments.map((environment) => ({
    ...environment,
    operators: environment.operators.map((one) => (one === released ? changed : one)),
  }));
  return { ...project, environments };
}

/** Helm takes the newest version that is no prerelease, so the chart of a prerelease must be one too. */
function chartVersionOf(
  written: string | undefined,
  { version = '', chartVersion }: ReleaseValues,
): string | undefined {
  const suffix = parseVersion(version)?.prerelease.join('.');
  return chartVersion ?? (suffix ? written?.replace(/^[\d.]+(?=\+|$)/, `$&-${suffix}`) : written);
}
