/** What a name or a label in `outputs.helm` may leave to the release. */
import { OpsynthError, type Place } from '../../../base/errors';
import type { ChartDraft } from '../draft';

const PLACEHOLDER = /\{(\w*)\}/g;
const OVERRIDE = { type: 'string', pattern: '^([a-z0-9][-a-z0-9.]*)?$' };

/** The text with a mark for each placeholder. With a word in their place, it must match `form`. */
export function withMarks({ marks, helpers }: ChartDraft, text: string, form: RegExp, place: Place): string {
  const marked = text.replace(PLACEHOLDER, (whole, word: string) => {
    if (word === 'namespace') return marks.namespace;
    if (word === 'release') return marks.markFor('$.Release.Name');
    if (word === 'name' || word === 'fullname') return marks.markFor(`(${helpers.call(word, '$')})`);
    throw new OpsynthError(
      place,
      `'${whole}' is not a placeholder`,
      'use {release}, {name}, {fullname} or {namespace}',
    );
  });
  if (form.test(text.replace(PLACEHOLDER, 'x'))) return marked;
  throw new OpsynthError(
    place,
    `Kubernetes does not accept '${text}' here`,
    'use letters, digits, dashes and placeholders',
  );
}

/** Adds `nameOverride` and `fullnameOverride` where a template uses them, so call it after the templates are written. */
export function addOverrides({ values, helpers }: ChartDraft): void {
  if (helpers.has('name') || helpers.has('fullname')) {
    const about =
      "A name to use in place of the chart's in the names and labels of objects. It cannot change after the install.";
    values.add('nameOverride', { about, default: '', schema: OVERRIDE });
  }
  if (helpers.has('fullname')) {
    const about = "What the names of objects start with. Empty means the release's name and the chart's.";
    values.add('fullnameOverride', { about, default: '', schema: OVERRIDE });
  }
}
