import { originOf, withOrigin } from '../kube/object/manifest';
import { asManifest } from '../kube/object/read';
import { checkOptions } from '../operator/options/check-options';
import type { OperatorOptions } from '../operator/options/options';
import { validateOptions } from '../operator/options/validate';
import { checkOperatorProps, PlainOperator } from '../operator/pipeline/plain-operator';
import { readPatches } from '../operator/stages/changes/read-patches';
import type { Source } from '../sources/source';

/** What the construct makes of the same source and options. */
export function makeOperator(source: Source, options: OperatorOptions = {}): PlainOperator {
  const props = checkOperatorProps({ ...source, ...options }, 'source');
  return new PlainOperator({
    props,
    loaded: source.objects.map((object, index) =>
      withOrigin(asManifest(object, `source: objects[${index}]`), originOf(object)),
    ),
    adopted: [],
    servers: [],
    patches: readPatches(props.patches),
    labels: {},
    perInstall: () => ({ objects: [], servers: [] }),
  });
}

/** Checks options that were given as flags, and leaves out those that were not given. */
export function optionsFromFlags(flags: object): OperatorOptions {
  const document = { placeOf: (): string => 'command line' };
  const options = validateOptions(flags, [], document) as OperatorOptions;
  checkOptions(options, document);
  return options;
}
