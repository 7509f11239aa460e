module.exports = {
  roots: ['<rootDir>/test'],
  testMatch: ['**/*.test.ts'],
  transform: { '^.+\\.ts$': ['@swc/jest', { jsc: { target: 'es2022', parser: { syntax: 'typescript' } } }] },
  // It runs in a child process, which cannot load TypeScript.
  moduleNameMapper: { '^\\./puller$': '<rootDir>/build/lib/registry/puller.js' },
  globalSetup: '<rootDir>/test/support/global-setup.ts',
  testTimeout: 300_000,
  maxWorkers: 2,
};
