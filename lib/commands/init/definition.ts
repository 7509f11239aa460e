/** The three operators that a starter can define: Porter, a published one, and a new one. */
import { inspect } from 'node:util';
import { OpsynthError } from '../../base/errors';
import { isDnsLabel } from '../../kube/object/names';
import type { OperatorOptions } from '../../operator/options/options';
import type { InitSource } from './init';

/** An operator as TypeScript. */
export interface Definition {
  /** The names that it takes from opsynth, apart from `optionsType`. */
  readonly imports: readonly string[];
  /** What stands between the imports and the options. */
  readonly preamble?: string;
  readonly optionsType: string;
  readonly shared: OperatorOptions;
  /** The text of each environment's own options. Overlays start from the first and the last. */
  readonly environments: Readonly<Record<string, string>>;
  /** Statements that make the operator in `chart` from `options`. They name it `operator` if `isUsed`. */
  readonly statements: (chart: string, isUsed: boolean) => string;
}

const STAGES = { dev: '{}', prod: "{\n    // images: { registry: 'mirror.example.com' },\n  }" };

/** The longest that leaves room for '-controller-manager' in a label. */
const LONGEST_NAME = 44;

/** A value as a literal of TypeScript. */
export function literal(value: unknown): string {
  const plain: unknown = JSON.parse(JSON.stringify(value));
  return inspect(plain, {
    depth: null,
    breakLength: Infinity,
    compact: true,
    maxArrayLength: null,
    maxStringLength: null,
  });
}

export function porterDefinition(shared: OperatorOptions): Definition {
  return {
    imports: ['PorterOperator'],
    optionsType: 'PorterOperatorProps',
    shared,
    environments: STAGES,
    statements: (chart, isUsed) =>
      `${isUsed ? 'const operator = ' : ''}new PorterOperator(${chart}, 'Operator', options);`,
  };
}

export function sourceDefinition(source: InitSource, shared: OperatorOptions): Definition {
  return {
    imports: ['loadSource', 'Operator'],
    optionsType: 'OperatorOptions',
    shared,
    environments: STAGES,
    statements: (chart, isUsed) =>
      `// What is downloaded stays at the version in opsynth.lock until 'npx opsynth update' moves it. Commit that file.
const source = loadSource(${literal(source)}, { namespace: options.namespace, lock: 'opsynth.lock' });
${isUsed ? 'const operator = ' : ''}new Operator(${chart}, 'Operator', { ...source, ...options });`,
  };
}

export function checkNewName(name: string): void {
  if (isDnsLabel(name) && /^[a-z]/.test(name) && name.length <= LONGEST_NAME) return;
  throw new OpsynthError(
    '--new',
    `'${name}' cannot be the start of the names of Kubernetes objects`,
    `use at most ${LONGEST_NAME} lower-case letters, digits and dashes, with a letter first and no dash last`,
  );
}

/** It has an install of each scope, unless `options` choose one. */
export function newDefinition(name: string, options: OperatorOptions): Definition {
  const { scope, watch, keepClusterRules, ...shared } = options;
  const installs = { namespaced: { scope: 'namespaced', watch, keepClusterRules }, cluster: { scope: 'cluster' } };
  const chosen = Object.entries(installs).filter(([key]) => key === (scope ?? key));
  const kind = name
    .replace(/-(operator|controller)$/, '')
    .replace(/(?:^|-+)(.)/g, (_, letter: string) => letter.toUpperCase());
  return {
    imports: ['Crd', 'GrpcServer', 'Operator', 'Schema'],
    preamble: `// The fields of a ${kind}. The API server refuses one that does not fit.
const spec = Schema.object({
  size: Schema.integer({ minimum: 1 }).required().describe('How large it is.'),
});
const status = Schema.object({
  conditions: Schema.array(Schema.kubernetes('Condition'), { keys: ['type'] }),
});`,
    optionsType: 'OperatorOptions',
    shared,
    environments: Object.fromEntries(chosen.map(([key, own]) => [key, literal(own)])),
    statements: (chart) => `const operator = new Operator(${chart}, 'Operator', {
  name: '${name}',
  // It must answer /healthz and /readyz on this port, and watch only WATCH_NAMESPACE where that is set.
  manager: { image: 'example.com/${name}:0.1.0', healthPort: 8081 },
  ...options,
});

const crd = new Crd(operator, 'Crd', {
  group: '${name}.example.com',
  kind: '${kind}',
  versions: [{ name: 'v1alpha1', spec, status }],
});
operator.reconciles(crd);
operator.allow(['create', 'patch'], { apiGroup: '', resourceType: 'events' });

const api = new GrpcServer(operator, 'Api', {
  image: 'example.com/${name}-api:0.1.0',
  port: 3001,
  placement: 'deployment',
  config: { mountPath: '/etc/api', files: { 'config.yaml': 'logLevel: info\\n' } },
  // tls: true,
});
operator.addEnv('API_ADDRESS', api.address);

// 'tls' and a webhook need cert-manager in the cluster. Import Webhook from 'opsynth'.
// new Webhook(operator, 'Check', { type: 'validating', resources: [crd], path: '/validate' });`,
  };
}
