/** Tells a password, token or key by the name of the variable, flag or field that holds it. */
import { at, type JsonObject } from '../../base/json';
import { wordsOfName } from '../../base/words';

const SECRET_WORD =
  /^(pass|pwd|pw|creds?|credentials?|authorization|bearer|pat|salt|masterauth)$|(password|passwd|passcode|passphrase|token|secret|apikey|accesskey|secretkey|privatekey)s?$|^(pg|db|require|store|key|ssh)pass$/;
const KIND_OF_KEY =
  /^(api|access|private|secret|licen[cs]e|encryption|signing|master|auth|account|client|shared|hmac|session|app|tls|ssl|ssh|gpg|pgp|jwt|rsa|aes|dsn|cookie|admin)$/;
/** A name that ends so is about a secret, and holds none. */
const ABOUT =
  /^(names?|namespace|ns|file|filename|path|dir|directory|ref|image|ttl|expiry|expiration|duration|timeout|seconds|interval|enabled?|disabled?|required|type|mode|length|size|policy|url|endpoint|address|audiences?|label|selector|prefix)$/;

export function isSecretName(name: string): boolean {
  const words = wordsOfName(name);
  if (ABOUT.test(words.at(-1) ?? '') || words.slice(0, 2).join() === 'related,image') return false;
  if (words.length > 1 && words.at(-1) === 'auth') return true;
  return words.some(
    (word, index) => SECRET_WORD.test(word) || (/^keys?$/.test(word) && KIND_OF_KEY.test(words[index - 1] ?? '')),
  );
}

/** `user:password`, and not `uid:gid`. */
export const LOGIN = /^(?!\d+:\d+$)[^\s:]+:\S+$/;

/** A switch, a reference to a variable and the path of a key tell no secret, whatever they are named. */
export function isHarmless(value: unknown): boolean {
  return typeof value === 'string' && /^(true|false|\$\(\w+\)|\/[\w./-]+\.(key|pem))$/.test(value);
}

/** Whether the next word of a command line is a secret: `--password WORD`. */
export function precedesSecret(word: unknown, next: unknown): boolean {
  const isFlag = typeof word === 'string' && /^--?[\w.-]+$/.test(word);
  if (!isFlag || next === undefined || isHarmless(next) || (typeof next === 'string' && next.startsWith('--'))) {
    return false;
  }
  return isSecretName(word) || (/^(-u|--user)$/.test(word) && typeof next === 'string' && LOGIN.test(next));
}

/** Annotations in which tools keep a copy of the whole object. */
const COPY_OF_OBJECT = /last-applied|^kapp\.k14s\.io\/original|\.cattle\.io\/applied$/;
const CREDENTIAL_NAME = /(password|passwd|token|secret|(api|access|private|secret)_?key)$/i;
const PUBLIC_FIELDS = ['apiVersion', 'kind', 'metadata', 'type', 'immutable'];
const DATA_FIELDS = ['data', 'stringData'];

/** What is hidden whatever its value looks like, in a Secret inside another object too. */
function holdsCertainSecrets(parent: JsonObject, key: string): boolean {
  // Without metadata it may be a reference to a Secret, whose name is worth showing.
  if (parent.kind === 'Secret') return 'metadata' in parent ? !PUBLIC_FIELDS.includes(key) : DATA_FIELDS.includes(key);
  if (key === 'value' && typeof parent.name === 'string') return CREDENTIAL_NAME.test(parent.name);
  return COPY_OF_OBJECT.test(key);
}

/** Whether what is under this key must not be shown. */
export function holdsSecrets(parent: JsonObject, key: string): boolean {
  if (holdsCertainSecrets(parent, key)) return true;
  const [value, name] = [parent[key], key === 'value' ? (parent.name ?? parent.key) : key];
  return (
    typeof name === 'string' && (name !== key || isWrittenOut(value, key)) && !isHarmless(value) && isSecretName(name)
  );
}

/** Most mappings and lists under such names as `secret` and `credentials` only refer to a Secret. */
function isWrittenOut(value: unknown, key: string): boolean {
  const isScalar = (one: unknown): boolean => ['string', 'number', 'bigint'].includes(typeof one);
  if (typeof value !== 'object' || value === null) return isScalar(value);
  return isScalar(at(value, 'value')) || (/(password|token|key)s$/i.test(key) && Object.values(value).some(isScalar));
}
