import { join } from 'node:path';
import { Testing } from 'cdk8s';
import { loadSource, Operator, type OperatorProps } from '../../lib/api';
import { formatProblem } from '../../lib/base/errors';
import { explain } from '../../lib/explain';
import { parseManifests } from '../../lib/kube/object/read';
import { ROOT } from './tools';

export const WIDGET = join(ROOT, 'examples/widget/install.yaml');

/** The objects of a YAML text. */
export function objectsOf(yaml: string): any[] {
  return parseManifests(yaml, 'test.yaml');
}

export function newOperator(props: OperatorProps) {
  return new Operator(Testing.chart(), 'Operator', props);
}

/** Renders a source, given as a path or as objects, and gives quick ways into the result. */
export function rendered(source: string | readonly any[], props: OperatorProps = {}) {
  const operator = newOperator({
    ...(typeof source === 'string' ? loadSource(source) : { objects: source }),
    ...props,
  });
  return view(operator.render());
}

/** `PLACE: CAUSE` for each warning of one kind. An id that does not exist is an error, so that no test passes by a slip. */
export function warned(warnings: readonly any[], id: string): string[] {
  explain(id);
  return warnings.filter((warning) => warning.id === id).map(({ place, cause }) => `${place}: ${cause}`);
}

export function view(rendering: { objects: readonly any[]; warnings?: readonly any[] }) {
  const all = (kind: string): any[] => rendering.objects.filter((object) => object.kind === kind);
  return {
    objects: rendering.objects,
    warnings: (rendering.warnings ?? []).map(formatProblem).join('\n'),
    /** The kind of each warning, once. */
    ids: [...new Set((rendering.warnings ?? []).map(({ id }) => id))],
    /** The place and cause of each warning of one kind. */
    warned: (id: string) => warned(rendering.warnings ?? [], id),
    all,
    /** The one object of a kind, or of a kind and name. */
    one(kind: string, name?: string, namespace?: string) {
      const found = all(kind).filter(
        ({ metadata }) =>
          (name ?? metadata.name) === metadata.name && (namespace ?? metadata.namespace) === metadata.namespace,
      );
      if (found.length !== 1) throw new Error(`${found.length} objects are ${kind}/${namespace ?? '*'}/${name ?? '*'}`);
      return found[0];
    },
  };
}
