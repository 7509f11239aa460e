import { OpsynthError } from '../manifest/errors';
import type { Operator } from '../operator/operator';
import type { OlmOptions } from '../outputs/olm/options';
import type { Files, Reporter } from '../outputs/output';
import type { OutputContext } from './outputs';

/** Loads what the OLM output reads, such as the previous catalog, and makes its files. */
export function olmOutput(_operator: Operator, _options: OlmOptions, _reporter: Reporter, _context: OutputContext): Files {
  throw new OpsynthError('outputs.olm', 'it is not built yet', 'remove it');
}
