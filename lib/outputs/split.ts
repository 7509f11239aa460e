import type { Rendering } from '../operator/rendering';
import type { Files, Reporter } from './output';

export function splitFiles(_rendering: Rendering, _reporter: Reporter): Files {
  return new Map();
}
