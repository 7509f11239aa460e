/** The unit tier: the tests that start no process and read no corpus. The others are reported as skipped. */
process.env.OPSYNTH_TEST_TIER = 'unit';

module.exports = {
  ...require('./jest.config'),
  testEnvironment: '<rootDir>/test/support/unit-environment.js',
  testPathIgnorePatterns: ['<rootDir>/test/cluster/', '<rootDir>/test/corpus/'],
};
