/** The general part of the public API. lib/porter is built on this alone. */
export { OpsynthError, type Problem } from './base/errors';
export type { Manifest } from './kube/object/manifest';
export type { PolicyRule } from './kube/rbac/rules';
export { Crd, type CrdProps } from './operator/crd/crd';
export { Schema, type Infer } from './operator/crd/schema';
export { GrpcServer } from './operator/grpc/grpc-server';
export type { GrpcServerOptions } from './operator/grpc/options';
export { Operator } from './operator/construct/operator';
export type { OperatorOptions, Scope } from './operator/options/options';
export type { PodTemplatePatch } from './operator/options/pod-template-patch';
export type { Install, ManagerProps, OperatorParts, OperatorProps } from './operator/construct/props';
export type { HelmMaintainer, HelmOptions } from './outputs/helm/options';
export type { OlmOptions } from './outputs/olm/options';
export type { GitOpsOptions } from './outputs/gitops/options';
export {
  writeEnvironment,
  writeOutputs,
  type WriteOptions,
  type WriteResult,
  type EnvironmentOperator,
  type EnvironmentOptions,
  type EnvironmentResult,
} from './build/write';
export type { CatalogSource, PrioritizedCatalog } from './sources/catalog/source';
export type { PullOptions } from './registry/options';
export { loadSource, type LoadOptions } from './build/load-source';
export type { ChartSource } from './sources/chart/source';
export type { SourceSpec } from './sources/kinds';
export type { UrlSource } from './sources/url/kind';
export type { Source } from './sources/source';
