/** Flux's variables in the user's values. Any other `${NAME}` in the output is closed to Flux's substitution. */
import { ensureObject, objectAt, setKey, unique, visitStrings, type JsonObject } from '../../base/json';
import { listed } from '../../base/words';
import type { Warn } from '../../diagnostics/warning';
import { about } from '../../kube/object/about';
import { annotate, annotationOf, edited, isCrd, isKind, type Manifest } from '../../kube/object/manifest';
import { SUBSTITUTE } from '../../kube/ordering/hooks';

/** All that Flux would change: it also halves `$$`. */
const EXPRESSION = /\$\$|\$\{[^}]{0,200}\}?/g;
/** `${NAME}`, or with a default or a string function. `${env:NAME}` and `${a.b}` are other programs'. */
const VARIABLE = /^\$\{[A-Za-z_]\w*(?:(?::[-=+?\d ]|[=,^#%/])[^}]*)?\}$/;

function expressionsIn(value: JsonObject): string[] {
  const found: string[] = [];
  visitStrings(value, (text) => void found.push(...(text.match(EXPRESSION) ?? [])));
  return unique(found);
}

export function withVariablesOpen(objects: readonly Manifest[], values: JsonObject, warn: Warn): readonly Manifest[] {
  const given = expressionsIn(values);
  const variables = given.filter((one) => VARIABLE.test(one));
  if (variables.length === 0) return objects;
  return objects.map((original) => {
    if (isCrd(original) || annotationOf(original, SUBSTITUTE) !== undefined) return original;
    const object = isKind(original, 'Secret') ? withVariablesDecoded(original, variables) : original;
    const found = expressionsIn(object);
    const [open, own] = [found.filter((one) => variables.includes(one)), found.filter((one) => !given.includes(one))];
    if (open.length === 0) return original;
    if (own.length === 0) return edited(object, (copy) => annotate(copy, SUBSTITUTE, 'enabled'));
    const names = open.map((one) => /\w+/.exec(one)![0]);
    warn({
      id: 'chart-variable-closed',
      ...about(object),
      cause: `Flux will not substitute ${listed(names)} from your values here, since it would also change the chart's own '\${' or '$$' in this object`,
      remedy: 'if that is a variable of Flux, write its value in the values of each environment',
    });
    return original;
  });
}

/** Flux does not look into base64. */
function withVariablesDecoded(secret: Manifest, variables: readonly string[]): Manifest {
  return edited(secret, (copy) => {
    const data = objectAt(copy, 'data') ?? {};
    for (const [key, value] of Object.entries(data)) {
      const text = Buffer.from(String(value), 'base64').toString();
      if (!variables.some((variable) => text.includes(variable))) continue;
      setKey(ensureObject(copy, 'stringData'), key, text);
      delete data[key];
      if (Object.keys(data).length === 0) delete copy.data;
    }
  });
}
