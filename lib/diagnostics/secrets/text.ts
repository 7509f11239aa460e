/** Hides the secrets in command lines, configuration files and other text. */
import { withoutSecrets } from '../../base/redact';
import { isHarmless, isSecretName, LOGIN } from './names';

export const HIDDEN = '(hidden)';

/** `--flag value`, or a name and then `=` or `:`. */
const NAME = /(?<![\w.-])(?:(--?[\w.-]{1,100})[ \t]+(?!-)|([\w.-]{1,100})\\?["']?[ \t]*(?:(=)|:(?=[ \t"'\\]))[ \t]*)/g;
const QUOTED = /\\"[^]*?\\"|"(?:[^"\\]|\\.)*"|'[^']*'/y;
const WORD = /[^\s]+/y;
const LINE = /[^\n]+/y;
/** A block of YAML goes on while its lines are indented as far as its first. */
const BLOCK = /[|>][+-]?\n([ \t]+).*(?:\n\1.*)*/y;

/** The text without the credentials of its URLs, and without the value of each setting that is named as a secret. */
export function withoutCredentials(given: string): string {
  const text = withoutSecrets(given)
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
