/** The general part of the public API. lib/porter is built on this alone. */
export type * as Pod from '../imports/pod-types';
export { OpsynthError, type Problem } from './base/errors';
export type { Acceptance } from './diagnostics/accept';
export type { WarningId } from './diagnostics/warning';
export type { Manifest } from './kube/object/manifest';
export type { PolicyRule } from './kube/rbac/rules';
export type { KubernetesType } from './kube/schema/embedded-types';
export type { Exclusion, Patch, Target } from './operator/options/change-options';
export type { Verb } from './operator/construct/grants';
export { Crd, type CrdConversion, type CrdProps, type CrdVersion, type PrinterColumn } from './operator/crd/crd';
export { Schema, type Infer, type ListLimits, type NumberLimits, type StringLimits } from './operator/crd/schema';
export { GrpcServer } from './operator/grpc/grpc-server';
export type { GrpcConfig, GrpcServerOptions } from './operator/grpc/options';
export { Operator } from './operator/construct/operator';
export type {
  CertificateProvider,
  CrdOptions,
  DeploymentOptions,
  ImageOptions,
  OperatorOptions,
  Scope,
  WatchOptions,
} from './operator/options/options';
export type { PodTemplatePatch } from './operator/options/pod-template-patch';
export type {
  Env,
  EnvValue,
  Install,
  ManagerProps,
  OperatorParts,
  OperatorProps,
  SourceInfo,
} from './operator/construct/props';
export type { WebhookOperation } from './operator/webhook/options';
export { Webhook, type WebhookProps } from './operator/webhook/webhook';
export type { HelmMaintainer, HelmOptions, HelmRenamedValue, HelmValue } from './outputs/helm/options';
export type { OlmLink, OlmMaintainer, OlmOptions, OperatorHubOptions } from './outputs/olm/options';
export type { ArgoCdOptions, FluxOptions, GitOpsOptions, OperatorGitOps } from './outputs/gitops/options';
export {
  writeEnvironment,
  writeOutputs,
  type WriteOptions,
  type WriteResult,
  type EnvironmentOperator,
  type EnvironmentOptions,
  type EnvironmentResult,
} from './build/write';
export type { OutputOptions } from './config/output-options';
export type { CatalogSource, PrioritizedCatalog } from './sources/catalog/source';
export type { PullOptions } from './registry/options';
export { loadSource, type LoadOptions } from './build/load-source';
export type { ChartSource } from './sources/chart/source';
export type { OneSource, SourceSpec } from './sources/kinds';
export type { UrlSource } from './sources/url/kind';
export type { Source } from './sources/source';
