/** Makes what the API server said safe to show. */
import { isSecretName } from './names';
import type { Secrets } from './secrets';
import { HIDDEN } from './text';

/** A field, before the reason that it is refused. */
const FIELD =
  /([\w.[\]/-]+): (?=(?:Invalid|Unsupported|Required|Duplicate) value|Forbidden|Too (?:long|many)|Not found)/g;
/** A value, unless it is the name of a type, which the server gives in its place. */
const VALUE = /"(?:[^"\\]|\\.)*"|(?<=value: )(?:[[{].*[\]}]|[^\s":]+)/gs;
const TYPE = /^"(null|string|integer|number|boolean|array|object)"$/;

/** After a field such as `spec.password`, the server's reason would be taken for the password. Only its values are. */
export function safeMessage(message: string, secrets: Secrets): string {
  const text = message.replace(FIELD, (whole, field: string) => (isSecretName(field) ? `${field}, ` : whole));
  const hidden = text === message ? text : text.replace(VALUE, (value) => (TYPE.test(value) ? value : HIDDEN));
  return String(secrets.masked(hidden)).replace(/\s+/g, ' ');
}
