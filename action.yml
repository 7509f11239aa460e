name: opsynth review
description: Checks that the committed output is current, and posts what a change to it permits, breaks and deletes. On a schedule, it opens upgrades as pull requests.

inputs:
  mode:
    description: With review it judges a pull request or a push. With update it opens or refreshes a pull request for each operator that has an upgrade.
    default: review
  paths:
    description: What to review, one a line. Each is an output folder, a folder of them, a source, an opsynth.yaml or a folder that Flux or Argo CD syncs. To update, it is the one output folder.
    default: dist
  env:
    description: The only environment to judge or update. By default all.
    default: ''
  config:
    description: The project file to update.
    default: opsynth.yaml
  operators:
    description: The only operators to update, one a line. By default all.
    default: ''
  base:
    description: The git revision to compare with. By default the commit that the pull request is merged into, or the commit before the push.
    default: ''
  fail-on:
    description: The mildest severity that fails the step (breaking, risky or info), or never. To update, it fails the commit's status.
    default: breaking
  waivers:
    description: A file of accepted findings.
    default: ''
  resources:
    description: All your custom resources, one path a line. The review then passes a stricter CRD that hits none of them, and verify tries them.
    default: ''
  verify:
    description: Whether to also run opsynth verify on each path (true or false). By default it runs only to update. It needs etcd and kube-apiserver, in KUBEBUILDER_ASSETS or on the PATH.
    default: ''
  verify-resources:
    description: Custom resources that only verify tries, such as samples. One path a line.
    default: ''
  verify-with:
    description: What the cluster has already, such as the CRDs of other operators. One path a line.
    default: ''
  verify-pod-security:
    description: The Pod Security level to enforce in each namespace that has no label for it (baseline or restricted).
    default: ''
  drift-command:
    description: A shell command that fails when the committed output is stale. Empty skips the check, and so does the default where there is no opsynth.yaml and no output folder.
    default: opsynth build --check
  command:
    description: How to run opsynth. node_modules/.bin is on the PATH.
    default: opsynth
  working-directory:
    description: Where the commands run, and what the paths are relative to.
    default: .
  token:
    description: The token that posts the comment, or pushes and opens the pull requests. In a review, empty leaves only the step summary.
    default: ${{ github.token }}

outputs:
  verdict:
    description: The worst severity found (breaking, risky or info), or none.
    value: ${{ steps.review.outputs.verdict }}
  drift:
    description: Whether the drift command failed (true or false).
    value: ${{ steps.review.outputs.drift }}
  pull-requests:
    description: The numbers of the upgrade pull requests that are open and current, as a JSON list.
    value: ${{ steps.review.outputs.pull-requests }}

runs:
  using: composite
  steps:
    - id: review
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      # A checkout of this repository, unlike the package, comes without its dependencies.
      run: |
        if [ -f "$GITHUB_ACTION_PATH/package-lock.json" ] && [ ! -e "$GITHUB_ACTION_PATH/node_modules" ]; then
          (cd "$GITHUB_ACTION_PATH" && env -u INPUT_TOKEN npm ci --omit=dev --omit=peer --ignore-scripts --no-audit --no-fund)
        fi
        node "$GITHUB_ACTION_PATH/action/main.js"
      env:
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_MODE: ${{ inputs.mode }}
        INPUT_ENV: ${{ inputs.env }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_OPERATORS: ${{ inputs.operators }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_WAIVERS: ${{ inputs.waivers }}
        INPUT_RESOURCES: ${{ inputs.resources }}
        INPUT_VERIFY: ${{ inputs.verify }}
        INPUT_VERIFY_RESOURCES: ${{ inputs.verify-resources }}
        INPUT_VERIFY_WITH: ${{ inputs.verify-with }}
        INPUT_VERIFY_POD_SECURITY: ${{ inputs.verify-pod-security }}
        INPUT_DRIFT_COMMAND: ${{ inputs.drift-command }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_TOKEN: ${{ inputs.token }}
