/** The public API. All of it is a promise, so keep it small. */
export * from './api';
