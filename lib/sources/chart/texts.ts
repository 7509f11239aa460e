/** All that Helm may run as a template: a chart's templates, and the values and files that `tpl` may be given. */
import { visitStrings, type JsonObject } from '../../base/json';
import { remembered } from '../../base/remember';
import type { Files } from './files';
import type { Assembly } from './subcharts';
import { isTemplate } from './templates';

export interface Text {
  /** What messages call it. */
  readonly file: string;
  readonly content: Buffer;
  /** Those of its chart, with the defaults. Absent where it is not known which chart runs it. */
  readonly values?: JsonObject;
  readonly isForTpl?: boolean;
}

const NEVER_FOR_TPL = /^(?:templates|crds)\/|^(?:values|Chart)\.yaml$|\.md$/;

const callsTpl = remembered((files: Files) =>
  [...files].some(([path, content]) => isTemplate(path) && content.includes('tpl ')),
);

export function textsOf({ enabled, values }: Assembly): Text[] {
  const hasTpl = enabled.some(({ files }) => callsTpl(files));
  return enabled.flatMap(({ place, files }, index) => {
    const texts = [...files].flatMap(([path, content]): Text[] => {
      const file = `${place}/${path}`;
      if (isTemplate(path)) return [{ file, content, values: values[index] }];
      return hasTpl && !NEVER_FOR_TPL.test(path) && content.includes('{{') ? [{ file, content, isForTpl: true }] : [];
    });
    visitStrings(hasTpl ? values[index]! : {}, (text) => {
      if (text.includes('{{')) texts.push({ file: `${place}/values.yaml`, content: Buffer.from(text), isForTpl: true });
    });
    return texts;
  });
}
