import { OpsynthError } from '../../manifest/errors';
import type { Operator } from '../../operator/operator';
import type { Files, Reporter } from '../output';
import type { HelmOptions } from './options';

export function helmFiles(_operator: Operator, _options: HelmOptions, _reporter: Reporter): Files {
  throw new OpsynthError('outputs.helm', 'it is not built yet', 'remove it');
}
