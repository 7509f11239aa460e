/** Which operator of a project file a release is of. */
import { OpsynthError } from '../base/errors';
import { listed } from '../base/words';
import { folderOf } from './failures';
import type { Choice } from './platform/plan';
import { membersOf, type Member, type ProjectFile } from './project-file';
import { clustersOf, requireOperators } from './read-project';
import type { ReleaseValues } from './release-values';

/** A version has one content, so a release is of one operator as one environment has it. */
export function memberToRelease(project: ProjectFile, { environment, operators = [] }: Choice): Member {
  requireOperators(project, operators);
  const members = membersOf({ clusters: clustersOf(project, environment) }).filter(
    ({ operator }) => operators.length === 0 || operators.includes(operator!),
  );
  if (members.length === 1) return members[0]!;
  const cause = `a release is of one operator, and this chooses ${listed(members.map(folderOf)) || 'none that is enabled'}`;
  throw new OpsynthError(project.file, cause, "name the operator, and with 'environments' also give --env");
}

export function withRelease(project: ProjectFile, member: Member, release: ReleaseValues): ProjectFile {
  const { config } = member;
  const containers = { ...config.images?.containers, ...release.images };
  const changed: Member = {
    ...member,
    release,
    config: {
      ...config,
      version: release.version ?? config.version,
      images: release.images ? { ...config.images, containers } : config.images,
    },
  };
  const clusters = project.clusters.map((cluster) => ({
    ...cluster,
    members: cluster.members.map((one) => (one === member ? changed : one)),
  }));
  return { ...project, clusters };
}
