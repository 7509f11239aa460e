import { edited } from '../../kube/manifest';
import type { Transform } from '../rendering';

/** The labels of the cdk8s chart, which cdk8s gives every object that does not have its own. */
export const withChartLabels: Transform = (objects, { chartLabels }) => {
  if (Object.keys(chartLabels).length === 0) return objects;
  return objects.map((object) =>
    edited(object, ({ metadata }) => (metadata.labels = { ...chartLabels, ...metadata.labels })),
  );
};
