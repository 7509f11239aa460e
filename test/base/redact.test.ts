import { OpsynthError } from '../../lib/base/errors';
import { withoutPasswords } from '../../lib/base/redact';
import { Report } from '../../lib/diagnostics/report';
import { objectsOf } from '../support/operators';

const DIGEST = `sha256:${'a'.repeat(64)}`;

test.each([
  ['https://u:hunter2@example.com/x.yaml', 'https://***@example.com/x.yaml'],
  [`oci://u:hunter2@example.com:5000/b@${DIGEST}`, `oci://***@example.com:5000/b@${DIGEST}`],
  ["'http://u:a@b#c/d@proxy:3128' is wrong", "'http://***@proxy:3128' is wrong"],
  ['https://u:1234@example.com', 'https://***@example.com'],
  ['https://hunter2@example.com/r.git', 'https://***@example.com/r.git'],
  ['redis://:hunter2@cache:6379', 'redis://***@cache:6379'],
  ['u:hunter2@example.com/b:v1', '***@example.com/b:v1'],
  ['--dsn=root:hunter2@tcp(db:3306)/app', '--dsn=***@tcp(db:3306)/app'],
  [
    'https://example.com/x?ref=main&private_token=hunter2: gone',
    'https://example.com/x?ref=main&private_token=***: gone',
  ],
])('%s is shown as %s', (text, shown) => {
  expect([withoutPasswords(text), withoutPasswords(shown)]).toEqual([shown, shown]);
});

test.each([
  `oci://example.com:5000/b:v1@${DIGEST}`,
  `oci://busybox:1@${DIGEST}`,
  'https://example.com:8443/npm/widget@1.2.0/install.yaml',
  'ssh://git@example.com/r.git',
  'User oidc:jane@example.com',
])('%s stays as it is', (text) => expect(withoutPasswords(text)).toBe(text));

test('no error or warning repeats a password', () => {
  const url = 'https://u:hunter2@example.com';
  const error = new OpsynthError(url, url, url);
  const report = new Report();
  report.relay([{ place: url, cause: url, remedy: url }]);
  report.note(url);
  const said = JSON.stringify([error.message, error.problem, report.warnings, report.text()]);
  expect(said).toContain('example.com');
  expect(said).not.toContain('hunter2');
});

test.each(['*hunter2', '!hunter2', '!hunter2 [a]', '!hunter2!x', '!hunter2^', '!!hunter2'])(
  'the unquoted password %s is refused without being shown',
  (password) => {
    const read = () => objectsOf(`kind: Secret\nstringData:\n  password: ${password}\n`);
    expect(read).toThrow(/^test.yaml:3: .*quotes/);
    expect(read).not.toThrow('hunter2');
  },
);
