/** Tells a password, token or key by the name of the variable, flag or field that holds it. */
import { withoutPasswords } from '../base/redact';
import { wordsOf } from '../kube/settings';

export const HIDDEN = '(hidden)';

const SECRET_WORD =
  /^(pass|pwd|pw|creds?|credentials?|authorization|bearer|pat|salt|masterauth)$|(password|passwd|passcode|passphrase|token|secret|apikey|accesskey|secretkey|privatekey)s?$|^(pg|db|require|store|key|ssh)pass$/;
const KIND_OF_KEY =
  /^(api|access|private|secret|licen[cs]e|encryption|signing|master|auth|account|client|shared|hmac|session|app|tls|ssl|ssh|gpg|pgp|jwt|rsa|aes|dsn|cookie|admin)$/;
/** A name that ends so is about a secret, and holds none. */
const ABOUT =
  /^(names?|namespace|ns|file|filename|path|dir|directory|ref|image|ttl|expiry|expiration|duration|timeout|seconds|interval|enabled?|disabled?|required|type|mode|length|size|policy|url|endpoint|address|audiences?|label|selector|prefix)$/;

export function isSecretName(name: string): boolean {
  const words = wordsOf(name);
  if (ABOUT.test(words.at(-1) ?? '') || words.slice(0, 2).join() === 'related,image') return false;
  if (words.length > 1 && words.at(-1) === 'auth') return true;
  return words.some(
    (word, index) => SECRET_WORD.test(word) || (/^keys?$/.test(word) && KIND_OF_KEY.test(words[index - 1] ?? '')),
  );
}

/** `user:password`, and not `uid:gid`. */
const LOGIN = /^(?!\d+:\d+$)[^\s:]+:\S+$/;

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

/** `--flag value`, or a name and then `=` or `:`. */
const NAME = /(?<![\w.-])(?:(--?[\w.-]{1,100})[ \t]+(?!-)|([\w.-]{1,100})\\?["']?[ \t]*(?:(=)|:(?=[ \t"'\\]))[ \t]*)/g;
const QUOTED = /\\"[^]*?\\"|"(?:[^"\\]|\\.)*"|'[^']*'/y;
const WORD = /[^\s]+/y;
const LINE = /[^\n]+/y;
/** A block of YAML goes on while its lines are indented as far as its first. */
const BLOCK = /[|>][+-]?\n([ \t]+).*(?:\n\1.*)*/y;

/** The text without the credentials of its URLs, and without the value of each setting that is named as a secret. */
export function withoutCredentials(given: string): string {
  const text = withoutPasswords(given)
    .replace(/((?<!\S)(?:-u|--user)[ =])(\S+)/g, (all, flag: string, value: string) =>
      LOGIN.test(value) ? flag + HIDDEN : all,
    )
    .replace(/<([\w.-]{1,100})>[^<]+(?=<\/)/g, (all, tag: string) => (isSecretName(tag) ? `<${tag}>${HIDDEN}` : all));
  let [result, copied] = ['', 0];
  for (const match of text.matchAll(NAME)) {
    const [{ length }, flag, key, equals] = match;
    const start = match.index + length;
    if (match.index < copied || !isSecretName(flag ?? key!)) continue;
    // One argument may hold spaces, and so may a value that has a line of its own.
    const startsLine = match.index === 0 || text[match.index - 1] === '\n';
    const value = [QUOTED, BLOCK, flag || (equals && !startsLine) ? WORD : LINE]
      .map((pattern) => Object.assign(pattern, { lastIndex: start }).exec(text)?.[0])
      .find(Boolean);
    if (!value || isHarmless(value)) continue;
    result += text.slice(copied, start) + HIDDEN;
    copied = start + value.length;
  }
  return result + text.slice(copied);
}
