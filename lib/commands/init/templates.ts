/** The starter's settings, overlays and workflow. */

export const CDK8S_FILE = `# 'cdk8s synth' empties dist/ before the app runs. 'npm run synth' gives the same folder, and keeps the old one if the app fails.
language: typescript
app: npx tsc && node --enable-source-maps build/main.js
`;

export const TSCONFIG = `{
  "compilerOptions": {
    "target": "es2023",
    "module": "node20",
    "types": ["node", "jest"],
    "rootDir": ".",
    "outDir": "build",
    "sourceMap": true,
    "strict": true,
    "skipLibCheck": true
  },
  "include": ["main.ts", "**/*.test.ts"]
}
`;

/** Jest runs the TypeScript itself, so that snapshots are written beside it, and a deleted test is gone. */
export const JEST_CONFIG = String.raw`{
  "testMatch": ["**/*.test.ts"],
  "transform": { "\\.ts$": "@swc/jest" },
  "moduleNameMapper": { "^(\\.\\.?/.*)\\.js$": ["$1.js", "$1.ts"] }
}
`;

export const GITIGNORE = `# dist/ is committed: it is what gets reviewed and applied.
/node_modules
/build
`;

export const GITATTRIBUTES = `dist/** text eol=lf
# GitHub collapses the diff of a generated file. The combined YAML is there to be read, so only the rest is marked.
dist/*/*/** linguist-generated
`;

const KUSTOMIZATION = 'apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n';

/**
 * These fit any operator, since they name none of its objects. kustomize's `namespace` suits only an install that is all in one.
 * @param isPerTeam whether a cluster may hold several installs. A prefix may break a published operator, so only then is one set.
 */
export function overlayFiles(
  environments: readonly string[],
  inOneNamespace: boolean,
  isPerTeam: boolean,
): Record<string, string> {
  const place = `namespace: team-a
# Each further install in a cluster needs its own prefix, or it replaces the others' ClusterRoles and webhook configurations.
# dist/${environments[0]}/relocate/README.md lists the names that cannot follow one.
${isPerTeam ? '' : '# '}namePrefix: team-a-
`;
  const [first, last] = [environments[0], environments.at(-1)];
  return {
    'overlays/team-a/kustomization.yaml': `# The ${first} install${inOneNamespace ? ' in another namespace,' : ''} with a team's label. See it with 'kubectl kustomize overlays/team-a'.
${KUSTOMIZATION}${inOneNamespace ? place : ''}labels:
- pairs: {example.com/team: team-a}
  includeTemplates: true
resources:
- ../../dist/${first}
# This moves the references that kustomize does not know of, such as DNS names and arguments.
transformers:
- ../../dist/${first}/relocate
`,
    'overlays/prod-eu/kustomization.yaml': `# The ${last} install, with a patch for one cluster. See it with 'kubectl kustomize overlays/prod-eu'.
${KUSTOMIZATION}resources:
- ../../dist/${last}
patches:
- target: {group: apps, kind: Deployment}
  patch: |
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: any
    spec:
      template:
        metadata:
          annotations:
            example.com/region: eu
transformers:
- ../../dist/${last}/relocate
`,
  };
}

/** `prefix` is the project's folder in the repository, and empty at its top. */
export function workflowFile(prefix: string, outdir: string, hasTests: boolean): string {
  const text = (value: string): string => (/^[\w./-]+$/.test(value) ? value : JSON.stringify(value));
  const folder = text(`./${prefix}`);
  return `name: opsynth

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: \${{ github.workflow }}-\${{ github.ref }}
  cancel-in-progress: true
${prefix && `\ndefaults:\n  run:\n    working-directory: ${folder}\n`}
jobs:
  review:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          submodules: recursive
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: npm ci
      # Fails if the committed output is not what the app gives, or if the change is breaking, and posts the review as a comment.
      - uses: ${text(`./${prefix && `${prefix}/`}node_modules/opsynth`)}
        with:
          paths: ${text(outdir)}
          drift-command: opsynth synth --check
${prefix && `          working-directory: ${folder}\n`}${hasTests ? '      - run: npm test\n' : ''}`;
}
