/** The public API. All of it is a promise, so keep it small. */
export * from './api';
export { explain } from './explain';
export { PorterOperator } from './porter/porter-operator';
export type { PorterOperatorProps } from './porter/props';
