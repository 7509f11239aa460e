/** The folders to copy into a pull request for OperatorHub. */
import { atOption, OpsynthError } from '../../../base/errors';
import { stringAt } from '../../../base/json';
import { listed } from '../../../base/words';
import { toYaml } from '../../../base/yaml/write';
import type { Warn } from '../../../diagnostics/warning';
import { about } from '../../../kube/object/about';
import type { BuiltBundle, BundleInputs } from '../bundle/bundle';
import { successorIn } from '../catalog/channels';
import type { ChannelEntry, History } from '../catalog/history';
import type { Published } from '../catalog/published';
import type { OperatorHubOptions } from '../options';
import { advisedOf, isWider, OPENSHIFT_VERSIONS, requiredOf } from './requirements';

const PLACE = atOption('outputs', 'olm', 'operatorHub');

interface Submission {
  readonly inputs: BundleInputs;
  /** The controller's first. */
  readonly bundles: readonly BuiltBundle[];
  /** The controller's entry in each channel. */
  readonly entries: ReadonlyMap<string, ChannelEntry>;
  /** Undefined where `previous` is not set. */
  readonly history?: History;
  /** Those of `previous`, where it names folders. */
  readonly published?: readonly Published[];
}

/** Stops with all that the pipeline would refuse, and warns of what it would remark on. */
export function checkForHub(submission: Submission, warn: Warn): void {
  const { inputs, bundles, history, published } = submission;
  const [controller] = bundles as [BuiltBundle];
  const required = [...requiredOf(controller, inputs), ...edgesLack(submission)];
  const advised = advisedOf(controller);
  if (required.length > 0) {
    const more = advised.length > 0 ? `. It also asks for ${advised.join(', ')}` : '';
    throw new OpsynthError(
      PLACE,
      `OperatorHub requires ${required.join(', ')}${more}`,
      "set them under 'outputs.olm', or in its 'baseCsv'",
    );
  }
  if (advised.length > 0) {
    warn({
      id: 'operatorhub-field-missing',
      ...PLACE,
      cause: `OperatorHub asks for ${advised.join(', ')}`,
      remedy: "set them under 'outputs.olm'",
    });
  }
  const replaces = stringAt(controller.csv, 'spec', 'replaces');
  const replaced = published?.find(({ csv }) => csv.metadata.name === replaces);
  const range = stringAt(replaced?.annotations, OPENSHIFT_VERSIONS);
  if (isWider(inputs.annotations[OPENSHIFT_VERSIONS], range)) {
    warn({
      id: 'operatorhub-versions-widened',
      ...atOption('outputs', 'olm', 'bundleAnnotations'),
      cause: `this bundle is for OpenShift versions that ${replaces} is not for, so OperatorHub refuses to let it replace that`,
      remedy: `set '${OPENSHIFT_VERSIONS}' to ${range}, or to a part of that range`,
    });
  }
  if (!history && !replaces) {
    warn({
      id: 'operatorhub-no-previous',
      ...PLACE,
      cause: 'this bundle replaces no release, which OperatorHub accepts only for the first in a channel',
      remedy:
        "unless this is the first, set 'outputs.olm.previous' to the operator's folder in OperatorHub's repository",
    });
  }
  for (const object of inputs.contents.extras) {
    warn({
      id: 'operatorhub-object-missing',
      ...about(object),
      cause: 'whoever installs from OperatorHub does not get this object, because it is only in olm/extras.k8s.yaml',
      remedy: "let the operator create it, or tell users in 'description' how to apply it",
    });
  }
}

/** OperatorHub builds every channel from the one `replaces` of the ClusterServiceVersion. */
function edgesLack({ inputs: { release }, bundles, entries, history }: Submission): string[] {
  const replaces = stringAt(bundles[0]!.csv, 'spec', 'replaces');
  const heads = [...entries.values()].flatMap((entry) => entry.replaces ?? []).filter((name) => name !== replaces);
  const backported = release.channels.filter((one) => history && successorIn(one, release.package, release, history));
  return [
    ...(backported.length > 0
      ? [`a channel of its own for a backport, since ${listed(backported)} has a later release`]
      : []),
    ...(replaces && history && !history.bundle(release.package, replaces)
      ? [`a 'replaces' that is published, which ${replaces} is not`]
      : []),
    ...(heads.length > 0 ? [`one release to replace in all 'channels', but some end in ${listed(heads)}`] : []),
  ];
}

/** The operator's ci.yaml may hold settings that only its owners know, so a later release does not write one unasked. */
export function hubFiles(
  name: string,
  version: string,
  folder: readonly (readonly [string, string])[],
  { reviewers }: OperatorHubOptions,
  isFirst: boolean,
): [string, string][] {
  const files = folder.map(([path, text]): [string, string] => [`operators/${name}/${version}/${path}`, text]);
  return isFirst || reviewers
    ? [...files, [`operators/${name}/ci.yaml`, toYaml({ updateGraph: 'replaces-mode', reviewers })]]
    : files;
}
