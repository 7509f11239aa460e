/** The public API. All of it is a promise, so keep it small. */
export type { PorterConfigSpec } from '../imports/getporter.org';
export * from './api';
export { explain } from './explain';
export { PorterOperator } from './porter/porter-operator';
export type { AgentSettings, PorterNamespace, PorterOperatorProps, PorterStorage } from './porter/props';
