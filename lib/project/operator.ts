import { App, Chart } from 'cdk8s';
import { checkOptions } from '../operator/check-options';
import { Operator } from '../operator/operator';
import type { OperatorOptions } from '../operator/options';
import { validateOptions } from '../operator/validate';
import type { Source } from '../sources/source';

/** The same construct that a cdk8s app would make, in an app of its own. */
export function operatorOf(source: Source, options: OperatorOptions = {}): Operator {
  return new Operator(new Chart(new App(), 'opsynth'), 'operator', { ...source, ...options });
}

/** Checks options that were given as flags, and leaves out those that were not given. */
export function optionsFromFlags(flags: object): OperatorOptions {
  const document = { placeOf: (): string => 'command line' };
  const options = validateOptions(flags, [], document) as OperatorOptions;
  checkOptions(options, document);
  return options;
}
