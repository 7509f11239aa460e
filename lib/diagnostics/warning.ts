import type { Problem } from '../base/errors';

/** Receives a problem that does not stop the work. */
export type Warn = (problem: Problem) => void;
