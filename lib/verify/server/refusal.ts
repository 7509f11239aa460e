/** Reads why the API server refused a request. */
import { objectsAt, stringAt, type Path } from '../../base/json';
import { isKind, type Manifest } from '../../kube/object/manifest';

export interface Cause {
  /** As the server spells it. Absent where the cause is about the whole object. */
  readonly field?: string;
  /** Such as FieldValueRequired. */
  readonly reason?: string;
  /** It starts with the field, if there is one. */
  readonly text: string;
}

export interface Refusal {
  readonly status: number;
  /** Never empty. */
  readonly causes: readonly Cause[];
}

/** What a message starts with to name the object, which a finding does already. */
const PREAMBLE = /^(failed to create typed patch object \(.*?\): (errors:\s*)?|\S+ ".*?" is forbidden: )/s;
/** A whole Go struct or JSON object, quoted only to say that it cannot change. */
const QUOTED_OBJECT = /Invalid value: [\w.*&[\]]*\{.*\}: /s;
const GO_VALUE = /&value\.valueUnstructured\{Value:(.*)\}/g;
const FOLLOW_UP = 'some validation rules were not checked';

export function refusalOf(object: Manifest, status: number, body: unknown): Refusal {
  const plain = (text: string): string =>
    text
      .replace(PREAMBLE, '')
      .replace(QUOTED_OBJECT, '')
      .replace(GO_VALUE, isKind(object, 'Secret') ? 'another type' : '$1')
      .replace(/\n +(?=\.)/g, '; ')
      .trim();
  const causes = objectsAt(body, 'details', 'causes')
    .filter(({ message }) => !String(message).includes(FOLLOW_UP))
    .map((cause): Cause => {
      const field = stringAt(cause, 'field')?.replace(/^(<nil>|\[\])$/, '') || undefined;
      const text = plain(stringAt(cause, 'message') ?? '');
      return { field, reason: stringAt(cause, 'reason'), text: field ? `${field}: ${text}` : text };
    });
  if (causes.length > 0) {
    return { status, causes: causes.sort((a, b) => Number(a.text > b.text) - Number(a.text < b.text)) };
  }
  const text = plain(stringAt(body, 'message') ?? String(body));
  return { status, causes: [{ field: /^\.(\S+): /.exec(text)?.[1], text: text.replace(/(^|; )\./g, '$1') }] };
}

/** The steps of `spec.ports[0].name` or `metadata.labels[a.io/b]`. */
export function pathOfField(field: string | undefined): Path | undefined {
  if (field === undefined) return undefined;
  return [...field.matchAll(/\[(\d+)\]|\[([^\]]*)\]|([^.[]+)/g)].map(([, index, key, name]) =>
    index === undefined ? (key ?? name!) : Number(index),
  );
}

/** The parts of an observation that tell of a refusal. */
export function describeRefusal(
  lead: string,
  causes: readonly Cause[],
): { message: string; facts?: unknown; path?: Path } {
  return {
    message: `${lead}: ${causes.map(({ text }) => text).join('; ')}`,
    facts: causes.every(({ field, reason }) => field && reason)
      ? causes.map(({ field, reason }) => `${field} ${reason}`).sort()
      : undefined,
    path: pathOfField(causes[0]?.field),
  };
}
