/** The output is committed to git, so a credential in it is published to whoever can read the repository. */
import { formatPath, objectAt } from '../../base/json';
import { listed } from '../../base/words';
import { about } from '../../kube/object/about';
import { isKind, type Manifest } from '../../kube/object/manifest';
import { visitText } from '../../kube/object/text';
import type { Check } from '../pipeline/rendering';

const PRIVATE_KEY = /-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:\s|\\n)+\w/;
/** `-----BEGIN` in base64. */
const ENCODED_PEM = 'LS0tLS1CRUdJTi';

export const checkSecrets: Check = (objects, { warn }) => {
  for (const object of objects) {
    const isSecret = isKind(object, 'Secret');
    const found = isSecret ? secretKeys(object) : privateKeyFields(object);
    if (found.length === 0) continue;
    warn({
      id: 'secret-in-output',
      ...about(object),
      cause: `${isSecret ? 'the values of this Secret' : 'a private key'} (${listed(found, 4)}) will be in the output, where anyone with the repository can read ${isSecret ? 'them' : 'it'}`,
      remedy: 'leave it out, and create the Secret in the cluster or with a tool such as SOPS or External Secrets',
    });
  }
};

/** Those that have a value, unless it is only a certificate or SOPS has encrypted it. */
function secretKeys(secret: Manifest): string[] {
  const decoded = Object.entries(objectAt(secret, 'data') ?? {}).map(([key, value]) => [
    key,
    typeof value === 'string' && !value.startsWith('ENC[') ? Buffer.from(value, 'base64').toString() : value,
  ]);
  return [...decoded, ...Object.entries(objectAt(secret, 'stringData') ?? {})]
    .map(([key, value]) => [String(key), String(value ?? '').trim()] as const)
    .filter(([, text]) => text !== '' && (PRIVATE_KEY.test(text) || !/^(ENC\[|-----BEGIN CERTIFICATE-----)/.test(text)))
    .map(([key]) => key);
}

function privateKeyFields(object: Manifest): string[] {
  const fields: string[] = [];
  visitText(object, (text, path) => {
    const plain = text.startsWith(ENCODED_PEM) ? Buffer.from(text, 'base64').toString() : text;
    if (PRIVATE_KEY.test(plain)) fields.push(formatPath(path));
  });
  return fields;
}
