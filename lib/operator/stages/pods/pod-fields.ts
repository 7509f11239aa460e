/** Checks a pod template's patch against Kubernetes' types, so that a slip fails the build and not the apply. */
import { OpsynthError } from '../../../base/errors';
import { formatPath, isObject, stringAt, type Path } from '../../../base/json';
import { isTypoOf, nearest } from '../../../base/words';
import type { Warn } from '../../../diagnostics/warning';
import { choicesOf, fieldsOf, QUANTITY } from '../../../kube/types';

/** Fields that the embedded types lack: those of Kubernetes 1.34, and metadata that generators leave in a template. */
const FURTHER_FIELDS: Readonly<Record<string, readonly string[]>> = {
  Container: ['restartPolicyRules'],
  EnvVarSource: ['fileKeyRef'],
  ObjectMeta: ['creationTimestamp', 'generateName', 'ownerReferences'],
  PodSpec: ['hostnameOverride'],
  VolumeProjection: ['podCertificate'],
};

type Leaf = readonly [accepts: (value: unknown) => boolean, wanted: string, remedy: string];

const isInteger = (value: unknown): boolean => Number.isInteger(value) || typeof value === 'bigint';
const TEXT: Leaf = [(value) => typeof value === 'string', 'text', 'put the value in quotes'];
const INTEGER: Leaf = [isInteger, 'a whole number', 'write one, without quotes'];
const LEAVES: Readonly<Record<string, Leaf>> = {
  string: TEXT,
  Time: TEXT,
  int32: INTEGER,
  int64: INTEGER,
  boolean: [(value) => typeof value === 'boolean', 'true or false', 'write one of them, without quotes'],
  IntOrString: [(value) => isInteger(value) || typeof value === 'string', 'a number or a name', 'write one of them'],
  Quantity: [
    (value) => typeof value !== 'object' && QUANTITY.test(String(value)),
    'a quantity',
    "write a number with a unit such as 'm', 'Mi' or 'G', as in 512Mi",
  ],
};

export function checkPodFields(patch: unknown, place: string, warn: Warn): void {
  const where = (path: Path): string => `${place}.${formatPath(path)}`;
  const wrong = (path: Path, wanted: string, remedy: string): OpsynthError =>
    new OpsynthError(where(path), `Kubernetes wants ${wanted} here`, remedy);

  /** A name that is not a misspelling may be that of a newer Kubernetes, and so is only a warning. */
  const unknown = (path: Path, what: string, name: string, known: readonly string[]): void => {
    const cause = `Kubernetes 1.34 has no ${what}`;
    const meant = known.find((one) => isTypoOf(name, one));
    if (meant) throw new OpsynthError(where(path), cause, `did you mean '${meant}'?`);
    const near = nearest(name, known);
    warn({
      id: 'pod-field-unknown',
      place: where(path),
      cause,
      remedy: near ? `did you mean '${near}'?` : 'check it, and its indentation',
    });
  };

  const check = (value: unknown, type: string, path: Path): void => {
    if (value == null) return;
    const choices = choicesOf(type);
    const leaf = choices ? TEXT : LEAVES[type];
    if (leaf) {
      if (!leaf[0](value)) throw wrong(path, leaf[1], leaf[2]);
      if (choices && value !== '' && !choices.includes(value as string)) {
        unknown(path, `value '${String(value)}' here`, value as string, choices);
      }
    } else if (type.startsWith('[]')) {
      if (!Array.isArray(value)) throw wrong(path, 'a list', "start each item with '- '");
      value.forEach((item, index) => {
        if (stringAt(item, '$patch') !== 'replace' || Object.keys(item).length > 1) {
          check(item, type.slice(2), [...path, index]);
        }
      });
    } else {
      if (!isObject(value)) throw wrong(path, 'a mapping', "write 'key: value' lines");
      const fields = fieldsOf(type);
      for (const [key, item] of Object.entries(value)) {
        if (key === '$patch' || FURTHER_FIELDS[type]?.includes(key)) continue;
        const inner = fields ? stringAt(fields, key)?.replace('!', '') : type.slice(2);
        if (inner) check(item, inner, [...path, key]);
        else unknown([...path, key], 'such field', key, Object.keys(fields!));
      }
    }
  };
  check(patch, 'PodTemplateSpec', []);
}
