module.exports = {
  roots: ['<rootDir>/test'],
  testMatch: ['**/*.test.ts'],
  // Jest cannot `require` an ES module, as Node.js does.
  transformIgnorePatterns: ['/node_modules/(?!@secretlint/)'],
  transform: {
    '\\.ts$|/@secretlint/.*\\.js$': ['@swc/jest', { jsc: { target: 'es2022', parser: { syntax: 'typescript' } } }],
  },
  moduleNameMapper: {
    // It runs in a child process, which cannot load TypeScript.
    '/waited$': '<rootDir>/build/lib/build/waited.js',
    // The build writes it.
    '/program-text$': '<rootDir>/build/lib/operator/proxy/program-text.js',
  },
  // Looking up a global is slow in Jest's sandbox.
  sandboxInjectedGlobals: ['Array', 'JSON', 'Map', 'Math', 'Number', 'Object', 'Set', 'String', 'Symbol'],
  globalSetup: '<rootDir>/test/support/global-setup.ts',
  testTimeout: 300_000,
  // The tests on clusters spend much of their time waiting.
  maxWorkers: Math.min(require('node:os').availableParallelism() + 1, 4),
};
