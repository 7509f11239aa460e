/** From a definition to the objects of one install: the stages in order, and then the checks. */
import { formatProblem, type Problem } from '../../base/errors';
import type { Warn } from '../../diagnostics/warning';
import { isKind, type Manifest } from '../../kube/object/manifest';
import { withoutRepeats } from '../../kube/object/read';
import { inApplyOrder } from '../../kube/ordering/order';
import { checkArgoExclusions } from '../checks/argocd';
import { checkCrdVersions } from '../checks/crd-versions';
import { checkCustomResources } from '../checks/custom-resources';
import { checkFields } from '../checks/fields';
import { checkInvented } from '../checks/invented';
import { checkNeededCrds, checkRemovedApis, checkUnknownKinds } from '../checks/kinds';
import { checkMirror, checkPins } from '../checks/mirror';
import { checkReferences } from '../checks/references';
import { checkRelease } from '../checks/release';
import { checkRunning } from '../checks/running';
import { checkEncrypted, checkSecrets } from '../checks/secrets';
import { checkTokens } from '../checks/tokens';
import { withEnv } from '../construct/manager';
import { withPermissions } from '../construct/permissions';
import { guardGrpcServers } from '../grpc/guard';
import { placeOfServer, withGrpcServers } from '../grpc/objects';
import { withGrpcCertificates } from '../grpc/tls';
import { withWatchProxy } from '../proxy/sidecar';
import { withCertificates } from '../stages/certificates';
import { withoutExcluded, withoutExcludedAdditions } from '../stages/changes/exclude';
import { runPatches } from '../stages/changes/patches';
import { withoutClusterState } from '../stages/cluster-state';
import { withChosenCrds } from '../stages/crds';
import { withHooks } from '../stages/hooks/hooks';
import { withHooksNamed } from '../stages/hooks/names';
import { withHygiene, withoutStrayNamespaces } from '../stages/hygiene';
import { withImages } from '../stages/images';
import { withChartLabels, withLabels } from '../stages/labels';
import { withNamespaceMoved } from '../stages/namespace/move';
import { withNamespaceObject } from '../stages/namespace/object';
import { withNeighbours } from '../stages/neighbours';
import { withoutPrunedNulls } from '../stages/nulls';
import { withAllPods, withAppendedToPods } from '../stages/pods/all-pods';
import { withPodTemplates } from '../stages/pods/pod-template';
import { withProvenance } from '../stages/provenance';
import { withoutRepeatedItems } from '../stages/repeated-items';
import { withoutAbsentGrants } from '../stages/scope/absent-grants';
import { withScope } from '../stages/scope/scope';
import { withoutUnknownChartFields } from '../stages/unknown-fields';
import { withSyncWaves } from '../stages/waves';
import { checkOwnPods } from '../webhook/check';
import { withWebhooks } from '../webhook/objects';
import { makeContext } from './context';
import { applyEdits } from './edits';
import type { Check, Definition, Rendering, SourceStage, Staged, Transform, Variant } from './rendering';

/** What is wrong with the source's objects is mended first, so that nothing is inferred from it. */
const SOURCE_STAGES: readonly SourceStage[] = [withoutClusterState, withoutRepeatedItems];

/** In order. Pod templates come after all that adds containers, so that they reach every container. */
const STAGES_BEFORE_PATCHES: readonly Transform[] = [
  withoutExcluded,
  withNamespaceMoved,
  withPermissions,
  withEnv,
  withoutRepeats,
  withoutStrayNamespaces,
  withChosenCrds,
  withCertificates,
  withWebhooks,
  withScope,
  withoutAbsentGrants,
  withWatchProxy,
  withGrpcServers,
  withGrpcCertificates,
  withAllPods,
  withPodTemplates,
  withAppendedToPods,
  guardGrpcServers,
  withNamespaceObject,
  withoutExcludedAdditions,
  withLabels,
];

/** In order. Images come here, so that those that a patch adds are mirrored too. */
const STAGES_AFTER_PATCHES: readonly Transform[] = [
  withImages,
  withProvenance,
  withNeighbours,
  withoutPrunedNulls,
  withoutUnknownChartFields,
  withHooks,
  withHygiene,
  withSyncWaves,
  withChartLabels,
  withoutRepeats,
  inApplyOrder,
];

const CHECKS: readonly Check[] = [
  checkInvented,
  checkRemovedApis,
  checkUnknownKinds,
  checkFields,
  checkCustomResources,
  checkCrdVersions,
  checkNeededCrds,
  checkReferences,
  checkRunning,
  checkOwnPods,
  checkTokens,
  checkRelease,
  checkSecrets,
  checkEncrypted,
  checkArgoExclusions,
  checkMirror,
  checkPins,
];

/** @param built the install as it is built, where this is another one */
export function runStages(definition: Definition, variant: Variant = {}, built?: Staged): Staged {
  const found: Problem[] = [];
  const warn: Warn = (warning) => void found.push(warning);
  const mended = (objects: readonly Manifest[]): readonly Manifest[] =>
    SOURCE_STAGES.reduce((before, stage) => stage(before, warn), objects);
  const context = makeContext(
    { ...definition, loaded: mended(definition.loaded), adopted: mended(definition.adopted) },
    variant,
    warn,
    built,
  );
  const run = (stages: readonly Transform[], objects: readonly Manifest[]): readonly Manifest[] =>
    stages.reduce((before, stage) => stage(before, context), objects);
  const given = context.inputs.flatMap((input) => input.objects);
  const unpatched = run(STAGES_BEFORE_PATCHES, given);
  const edits = runPatches(unpatched, context);
  const objects = run(STAGES_AFTER_PATCHES, applyEdits(unpatched, edits));
  const patched = edits.length > 0 ? { objects: unpatched, edits } : undefined;
  return { objects, warnings: [...(context.parts.warnings ?? []), ...found], context, patched };
}

/** Runs on the objects as they will be written, with what the user has patched or removed since the stages. */
export function runChecks({ objects, warnings, context }: Staged, { unchecked }: Variant = {}): Rendering {
  const found = [...warnings];
  for (const check of unchecked ? [] : CHECKS) check(objects, { ...context, warn: (warning) => found.push(warning) });
  // Last, so that patches and warnings know a hook by the name that its source gives it.
  const named = withHooksNamed(objects, context.built?.objects ?? objects, (warning) => found.push(warning));
  const { name, version, namespace, scope, watchNamespaces, keepClusterRules, options, manager, bundle } = context;
  const deployments = new Set(objects.filter((one) => isKind(one, 'Deployment')).map(({ metadata }) => metadata.name));
  return {
    ...{ name, version, namespace, scope, watchNamespaces, keepClusterRules, options, manager, bundle },
    objects: named,
    records: context.records,
    ...(unchecked && { check: () => runChecks({ objects, warnings, context }) }),
    warnings: [...new Map(found.map((warning) => [formatProblem(warning), warning])).values()],
    grpcServers: context.servers
      .filter(({ placement }) => manager ?? placement === 'deployment')
      .map((server) => placeOfServer(server, context))
      .filter(({ deployment }) => deployments.has(deployment)),
  };
}
