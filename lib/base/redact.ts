/** Hides the credentials that URLs and connection strings hold, and well-known tokens. */
import { tokensIn } from './tokens';

const HIDDEN = '***';
/** An '@' that does not start an image's digest. */
const AT = '@(?!sha\\d+:)';

/** Each pattern matches the secret alone. The bounds keep the time linear. */
const SECRETS = new RegExp(
  [
    // scheme://user:password@host, whose password may hold '@', '#' or '/' unescaped. Digits and a slash are a port.
    `(?<=://)[^\\s/:[]{0,256}:(?!\\d*/)\\S{0,2048}(?=${AT})`,
    // scheme://token@host, or a password of digits.
    `(?<=://)(?!git@)[^\\s/]{1,2048}(?=${AT})`,
    // user:password@host/path, user:password@host:5432 and user:password@tcp(host), with no scheme.
    `(?<![^\\s'"=])[\\w.-]{1,256}:(?!//)[^\\s/]{1,256}(?=${AT}[\\w.-]{1,256}(?:[/(]|:\\d))`,
    // ?token=..., &X-Amz-Signature=... and ;Password=...
    `(?<=[?&;][\\w.-]{0,40}(?:token|password|passwd|pwd|secret|signature|sig|credential|api_?key|access_?key)=)[^\\s&;'"]*[^\\s&;'":,]`,
  ].join('|'),
  'gi',
);

/** The text with the user, password or token of each URL in it replaced by `***`. opsynth.lock holds URLs in this form. */
export function withoutPasswords(text: string): string {
  return /[@=]/.test(text) ? text.replace(SECRETS, HIDDEN) : text;
}

/** Text that is safe to show: without those, and without any token of a well-known shape. */
export function withoutSecrets(text: string): string {
  return withoutPasswords([...new Set(tokensIn(text))].reduce((rest, token) => rest.replaceAll(token, HIDDEN), text));
}
