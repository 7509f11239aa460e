/** A chart's loader puts a mark in place of each value that changes from one render to the next. None may reach the output. */
import { OpsynthError } from '../../base/errors';
import { listed } from '../../base/words';
import { about } from '../../kube/object/about';
import { visitText } from '../../kube/object/text';
import type { Check } from '../pipeline/rendering';

export const INVENTED = '(invented by the chart)';
/** It passes for a certificate, so that only the stages that replace one remove it. */
export const INVENTED_CERTIFICATE = Buffer.from(`-----BEGIN ${INVENTED}`).toString('base64');

export class InventedValueError extends OpsynthError {}

/** This is a check, so that `certificates`, `exclude` and `patches` can replace such values first. */
export const checkInvented: Check = (objects) => {
  const places: string[] = [];
  let hasCertificate = false;
  for (const object of objects) {
    visitText(object, (text, path) => {
      hasCertificate ||= text === INVENTED_CERTIFICATE;
      if (text === INVENTED_CERTIFICATE || text.endsWith(INVENTED)) {
        places.push(about(object, path).place);
      }
    });
  }
  if (places.length === 0) return;
  const generally = "give it in the chart's values, replace it with 'patches', or leave the object out with 'exclude'";
  throw new InventedValueError(
    listed(places, 6),
    'the chart makes up a new value here each time it is rendered, so it cannot be committed',
    hasCertificate
      ? `for a webhook's certificate, set 'certificates: cert-manager'; otherwise ${generally}`
      : generally,
  );
};
