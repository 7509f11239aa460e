name: opsynth review
description: Checks that the committed output is current, and posts what a change to it permits, breaks and deletes.

inputs:
  paths:
    description: What to review, one a line. Each is an output folder, a folder of them, a source or an opsynth.yaml.
    default: dist
  base:
    description: The git revision to compare with. By default the commit that the pull request is merged into, or the commit before the push.
    default: ''
  fail-on:
    description: The mildest severity that fails the step (breaking, risky or info), or never.
    default: breaking
  waivers:
    description: A file of accepted findings.
    default: ''
  drift-command:
    description: A shell command that fails when the committed output is stale. Empty skips the check.
    default: opsynth build --check
  command:
    description: How to run opsynth. node_modules/.bin is on the PATH.
    default: opsynth
  working-directory:
    description: Where the commands run, and what the paths are relative to.
    default: .
  token:
    description: The token that posts the comment. Empty leaves only the step summary.
    default: ${{ github.token }}

outputs:
  verdict:
    description: The worst severity found (breaking, risky or info), or none.
    value: ${{ steps.review.outputs.verdict }}
  drift:
    description: Whether the drift command failed (true or false).
    value: ${{ steps.review.outputs.drift }}

runs:
  using: composite
  steps:
    - id: review
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: node "$GITHUB_ACTION_PATH/action/main.js"
      env:
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_WAIVERS: ${{ inputs.waivers }}
        INPUT_DRIFT_COMMAND: ${{ inputs.drift-command }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_TOKEN: ${{ inputs.token }}
