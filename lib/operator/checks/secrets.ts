/** The output is committed to git, so a credential in it is published to whoever can read the repository. */
import { formatPath, objectAt, stringAt, visitStrings } from '../../base/json';
import { tokensIn } from '../../base/tokens';
import { listed } from '../../base/words';
import { isSecretName } from '../../diagnostics/secrets/names';
import { withoutCredentials } from '../../diagnostics/secrets/text';
import { parseImage } from '../../kube/images/image-reference';
import { about } from '../../kube/object/about';
import { isCiphertext, isEncrypted, isKind, type Manifest } from '../../kube/object/manifest';
import { visitText } from '../../kube/object/text';
import type { Check } from '../pipeline/rendering';

const PRIVATE_KEY = /-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:\s|\\n)+\w/;
/** `-----BEGIN` in base64. */
const ENCODED_PEM = 'LS0tLS1CRUdJTi';
/** A certificate, or a variable that Flux fills in. */
const PUBLIC_VALUE = /^-----BEGIN CERTIFICATE-----|^\$\{\w+\}$/;
/** A switch, a small number, a server's address, or a file of settings. */
const SETTING = /^(true|false|\d{1,5}|\w+:\/\/[\w.:-]+\/?)$|^[\w.-]+ ?(: |=).*\n|^[[{]\s*[\]}]$/;
const NAME_OF_SETTING = /(user(name)?|host(name)?|port|namespace|region|image)$/i;

export const checkSecrets: Check = (objects, { warn }) => {
  for (const object of objects) {
    const values = isKind(object, 'Secret') ? readableValuesOf(object) : [];
    const fields = [...values.filter(isSecret).map(([key]) => key), ...credentialFieldsOf(object)];
    if (fields.length + values.length === 0) continue;
    const stops = fields.length > 0;
    const what = stops
      ? `a secret (${listed(fields, 4)})`
      : `what seem to be settings (${listed(
          values.map(([key]) => key),
          4,
        )})`;
    warn({
      id: 'secret-in-output',
      stops,
      ...about(object),
      cause: `it holds ${what}, which anyone with the repository can read`,
      remedy: 'put a secret in a Secret that SOPS has encrypted, or that is made in the cluster',
    });
  }
};

function readableValuesOf(secret: Manifest): (readonly [key: string, text: string])[] {
  const decoded = Object.entries(objectAt(secret, 'data') ?? {}).map(([key, value]) => [
    key,
    typeof value === 'string' && !isCiphertext(value) && !PUBLIC_VALUE.test(value)
      ? Buffer.from(value, 'base64').toString()
      : value,
  ]);
  return [...decoded, ...Object.entries(objectAt(secret, 'stringData') ?? {})]
    .map(([key, value]) => [String(key), String(value ?? '').trim()] as const)
    .filter(([, text]) => text !== '' && !isCiphertext(text) && (PRIVATE_KEY.test(text) || !PUBLIC_VALUE.test(text)));
}

/** A value of a Secret is one, unless it is plainly something else. */
function isSecret([key, text]: readonly [string, string]): boolean {
  if (isSecretName(key) || PRIVATE_KEY.test(text) || withoutCredentials(text) !== text) return true;
  return !SETTING.test(text) && !NAME_OF_SETTING.test(key) && !parseImage(text)?.host;
}

/** The fields that hold a private key or a well-known token, apart from a Secret's own values. */
function credentialFieldsOf(object: Manifest): string[] {
  const fields: string[] = [];
  const skipped = ['sops', ...(isKind(object, 'Secret') ? ['data', 'stringData'] : [])];
  visitText(
    object,
    (text, path) => {
      if (text.length < 20 || isCiphertext(text)) return;
      const plain = text.startsWith(ENCODED_PEM) ? Buffer.from(text, 'base64').toString() : text;
      if (PRIVATE_KEY.test(plain) || (plain === text && tokensIn(text).length > 0)) fields.push(formatPath(path));
    },
    // OLM copies a bundle's samples onto its pods.
    (key, path) => key === 'alm-examples' || (path.length === 0 && skipped.includes(key)),
  );
  return fields;
}

/** SOPS refuses a whole object for one plain value in a place that it has encrypted. */
export const checkEncrypted: Check = (objects, { warn }) => {
  for (const object of objects.filter(isEncrypted)) {
    const [only, except] = ['encrypted_regex', 'unencrypted_regex'].map((key) => stringAt(object, 'sops', key));
    const pattern = regExpOf(only ?? except ?? '');
    const plain: string[] = [];
    visitStrings(
      object,
      (text, path) => {
        const isNamed = path.some((key) => typeof key === 'string' && pattern?.test(key));
        if (pattern && isNamed === Boolean(only) && text !== '' && !isCiphertext(text)) plain.push(formatPath(path));
      },
      (key, path) => path.length === 0 && key === 'sops',
    );
    if (plain.length === 0) continue;
    warn({
      id: 'encrypted-object-changed',
      stops: true,
      ...about(object),
      cause: `SOPS expects ciphertext in ${listed(plain, 4)} and finds plain text, so it cannot decrypt the object`,
      remedy: "make that change with 'sops edit', and encrypt only 'data' and 'stringData'",
    });
  }
};

/** Undefined where there is none, or only Go can read it. */
function regExpOf(source: string): RegExp | undefined {
  try {
    return source ? new RegExp(source) : undefined;
  } catch {
    return undefined;
  }
}
