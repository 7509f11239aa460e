const js = require('@eslint/js');
const jest = require('eslint-plugin-jest');
const ts = require('typescript-eslint');

/** The folders of lib/, from the top down. Each may import those in the rows below its own. */
const ROWS = [
  ['cli'],
  ['commands'],
  ['build'],
  ['lock'],
  ['config'],
  ['sources', 'outputs', 'review', 'verify'],
  ['operator', 'registry', 'folder'],
  ['kube'],
  ['diagnostics'],
  ['base'],
];

/** For each folder of lib/, the folders and files of lib/ that it may import. Porter uses the public API alone. */
const MAY_IMPORT = {
  ...Object.fromEntries(ROWS.flatMap((row, index) => row.map((folder) => [folder, ROWS.slice(index + 1).flat()]))),
  porter: ['api'],
};

const layers = Object.entries(MAY_IMPORT).map(([layer, allowed]) => {
  const refused = [...Object.keys(MAY_IMPORT), 'api', 'index', ...(layer === 'cli' ? [] : ['explain'])].filter(
    (other) => other !== layer && !allowed.includes(other),
  );
  const pattern = `^(\\.\\./)+(${refused.join('|')})(/|$)`;
  const message = `Imports point one way: lib/${layer} may import ${allowed.join(', ') || 'nothing else in lib/'}.`;
  return {
    files: [`lib/${layer}/**/*.ts`],
    rules: { 'no-restricted-imports': ['error', { patterns: [{ regex: pattern, message }] }] },
  };
});

module.exports = ts.config(
  { ignores: ['build', 'dist', 'imports', '.tools', 'coverage'] },
  js.configs.recommended,
  ...ts.configs.recommended,
  {
    rules: {
      curly: ['error', 'multi-line'],
      eqeqeq: ['error', 'smart'],
      '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true, argsIgnorePattern: '^_' }],
    },
  },
  {
    files: ['main.ts', 'lib/**/*.ts', 'bench/**/*.ts'],
    rules: { '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }] },
  },
  {
    files: ['lib/**/*.ts'],
    rules: {
      'no-restricted-globals': [
        'error',
        { name: '__dirname', message: 'The command runs from one bundled file in lib/cli.' },
      ],
    },
  },
  ...layers,
  {
    files: ['lib/*.ts'],
    ignores: ['lib/index.ts'],
    rules: {
      'no-restricted-imports': [
        'error',
        { name: './explain', message: 'Only lib/cli and lib/index.ts may import it.' },
      ],
    },
  },
  {
    files: ['**/*.js'],
    languageOptions: {
      sourceType: 'commonjs',
      globals: { process: 'readonly', console: 'readonly', __dirname: 'readonly' },
    },
    rules: { '@typescript-eslint/no-require-imports': 'off' },
  },
  {
    files: ['test/**/*.ts'],
    plugins: { jest },
    rules: {
      '@typescript-eslint/no-explicit-any': 'off',
      'jest/expect-expect': ['error', { assertFunctionNames: ['expect', 'expect*', '*.expect*', 'fc.assert'] }],
      'jest/no-focused-tests': 'error',
      'jest/valid-expect': 'error',
    },
  },
);
