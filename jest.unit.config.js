/** The unit tier: the tests that start no process and read no corpus. The others are reported as skipped. */
process.env.OPSYNTH_TEST_TIER = 'unit';

const config = require('./jest.config');

module.exports = {
  ...config,
  // No child process starts, so this tier needs nothing that tsc writes.
  moduleNameMapper: { '/program-text$': config.moduleNameMapper['/program-text$'] },
  testEnvironment: '<rootDir>/test/support/unit-environment.js',
  testPathIgnorePatterns: ['<rootDir>/test/cluster/', '<rootDir>/test/controllers/', '<rootDir>/test/corpus/'],
};
