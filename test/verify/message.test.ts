import { Secrets } from '../../lib/diagnostics/secrets/secrets';
import { safeMessage } from '../../lib/diagnostics/secrets/server-message';

test.each([
  [
    'spec.credential: Invalid value: "null": spec.credential in body must be of type object: "null"',
    'spec.credential, Invalid value: "null": spec.credential in body must be of type object: "null"',
  ],
  [
    'spec.password: Invalid value: "a \\"b\\"": spec.password in body must be of type byte: "a \\"b\\""',
    'spec.password, Invalid value: (hidden): spec.password in body must be of type byte: (hidden)',
  ],
  ['spec.token: Invalid value: 1234: is too small', 'spec.token, Invalid value: (hidden): is too small'],
  ['spec.tokens[1]: Duplicate value: {"a":12}', 'spec.tokens[1], Duplicate value: (hidden)'],
  ['spec.secret: Required value', 'spec.secret, Required value'],
  ['spec.size: Invalid value: 50: is too large', 'spec.size: Invalid value: 50: is too large'],
])('the reason stays, and only a secret value goes: %s', (said, shown) => {
  expect(safeMessage(said, new Secrets([]))).toBe(shown);
});
