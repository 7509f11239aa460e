/** A chart's field that Kubernetes does not have vanishes under Helm, while server-side apply refuses the whole object for it. */
import { groupBy, type Path } from '../../base/json';
import { accepts } from '../../diagnostics/accept';
import { about } from '../../kube/object/about';
import { isEncrypted, originOf, withOrigin, type Manifest } from '../../kube/object/manifest';
import {
  builtInType,
  KUBERNETES_VERSION,
  mapFields,
  outsideSchemas,
  type FieldVisitor,
} from '../../kube/schema/built-in-types';
import { fieldFaultsOf } from '../../kube/schema/field-faults';
import type { Transform } from '../pipeline/rendering';

/** A path without list positions, so that it stays the same when a stage or a patch moves the item. */
export function withoutPositions(path: Path): string {
  return path.filter((step) => typeof step === 'string').join('.');
}

/** A field that the user has added stays, for the checks to find. So does one that is accepted as that of a newer Kubernetes. */
export const withoutUnknownChartFields: Transform = (objects, { isChart, inputs, options, warn }) => {
  if (!isChart) return objects;
  const fromChart = groupBy(inputs[0]!.objects, ({ kind }) => kind);
  return objects.map((object) => {
    const type = builtInType(object);
    if (!type || isEncrypted(object)) return object;
    const drop: FieldVisitor = (value, field, path) => {
      if (field) return value;
      const isInChart = (one: Manifest): boolean =>
        fieldFaultsOf(one).some((fault) => withoutPositions(fault.path) === withoutPositions(path));
      const problem = {
        ...about(object, path),
        cause: `Kubernetes ${KUBERNETES_VERSION} has no such field here, so it is left out, as it is under Helm`,
        remedy: "correct the chart's values; or, to keep the field for a newer Kubernetes, accept 'field-unknown'",
      };
      const isWanted = options.accept?.some((entry) => accepts(entry, { id: 'field-unknown', ...problem }));
      if (isWanted || !fromChart.get(object.kind)?.some(isInChart)) return value;
      warn({ id: 'chart-field-dropped', ...problem });
      return undefined;
    };
    return withOrigin(mapFields(object, type, drop, outsideSchemas), originOf(object));
  });
};
