/** The seven kinds of getporter.org/v1. Their fields are those of the upstream manager's Go types. */
import { App, Chart } from 'cdk8s';
import { Crd, Schema, type CrdProps, type Manifest } from '../api';

type Version = Omit<CrdProps['versions'][number], 'name'>;

const text = (description: string): Schema<string> => Schema.string().describe(description);
const texts = (description: string): Schema<string[]> => Schema.array(Schema.string()).describe(description);
const flag = (description: string): Schema<boolean> => Schema.boolean().describe(description);

const reference = Schema.kubernetes('LocalObjectReference');
const agentConfig = reference.describe("An AgentConfig in this namespace, laid over the namespace's default one.");
const conditions = Schema.array(Schema.kubernetes('Condition')).describe('The steps that have been reached so far.');
const progress = {
  observedGeneration: Schema.integer({ format: 'int64' }).describe(
    'The generation of the spec that this status is about.',
  ),
  phase: text('Pending, then Running, then Succeeded or Failed. Unknown while there is no Job.'),
  conditions,
};
const actionProgress = {
  ...progress,
  action: reference.describe('The AgentAction that was started last for this object.'),
};

/** What every document in Porter's store has. */
const document = {
  agentConfig,
  schemaVersion: text("Which revision of Porter's format for this kind of document the spec follows.").required(),
  name: text("The name under which Porter's store keeps it.").required(),
  namespace: text("The namespace in Porter's store, which is not a Kubernetes namespace.").required(),
};

const installation: Version = {
  spec: Schema.object({
    ...document,
    namespace: text(
      "The namespace in Porter's store. Keep it equal to metadata.namespace, where the manager looks for outputs.",
    ).required(),
    uninstalled: flag('Set it to run the uninstall action and keep this object.'),
    bundle: Schema.object({
      repository: text('Where the bundle is published, without a tag or digest.').required(),
      version: text('Picks the bundle by semantic version.'),
      digest: text('Picks the bundle by content.'),
      tag: text('Picks the bundle by tag.'),
    })
      .describe('The bundle to run.')
      .required(),
    labels: Schema.map(Schema.string()).describe("Labels for the record in Porter's store."),
    parameters: Schema.anyObject().describe(
      "Values for the bundle's parameters, by name. They win over those of parameter sets.",
    ),
    credentialSets: texts("Credential sets to use, by their names in Porter's store."),
    parameterSets: texts("Parameter sets to use, by their names in Porter's store."),
  }),
  status: Schema.object(actionProgress),
  columns: [
    { name: 'Porter Name', jsonPath: '.spec.name' },
    { name: 'Porter Namespace', jsonPath: '.spec.namespace' },
    { name: 'Last Action', jsonPath: '.status.action.name' },
    { name: 'Last Status', jsonPath: '.status.phase' },
    { name: 'Age', jsonPath: '.metadata.creationTimestamp' },
  ],
};

const installationOutput: Version = {
  spec: Schema.object({
    name: text("The installation's name in Porter's store."),
    namespace: text("The installation's namespace in Porter's store."),
  }),
  status: Schema.object({
    phase: progress.phase,
    conditions,
    outputNames: text("The outputs' names, joined by commas."),
    outputs: Schema.array(
      Schema.object({
        name: text('As the bundle calls it.').required(),
        type: text('Its JSON Schema type.').required(),
        sensitive: flag('Whether the bundle marks it as secret. Its value is shown here either way.').required(),
        value: text('Its content.').required(),
      }),
    ).describe('What the gRPC server reported.'),
  }),
  columns: [
    { name: 'Porter Name', jsonPath: '.spec.name' },
    { name: 'Porter Namespace', jsonPath: '.spec.namespace' },
    { name: 'Phase', jsonPath: '.status.phase' },
    { name: 'Output Names', jsonPath: '.status.outputNames', priority: 1 },
  ],
};

const secret = text('The key to look up through the secrets plugin.');

const credentialSet: Version = {
  spec: Schema.object({
    ...document,
    credentials: Schema.array(
      Schema.object({
        name: text('As the bundle calls it.').required(),
        source: Schema.object({ secret }).describe('Where its value comes from.').required(),
      }),
    )
      .describe('One entry for each credential.')
      .required(),
  }),
  status: Schema.object(actionProgress),
};

const parameterSet: Version = {
  spec: Schema.object({
    ...document,
    parameters: Schema.array(
      Schema.object({
        name: text('As the bundle calls it.').required(),
        source: Schema.object({ secret, value: text('The value itself, in clear.') })
          .describe('Where its value comes from.')
          .required(),
      }),
    )
      .describe('One entry for each parameter.')
      .required(),
  }),
  status: Schema.object(actionProgress),
};

const agentAction: Version = {
  spec: Schema.object({
    agentConfig,
    command: texts("Replaces the agent image's entrypoint."),
    args: texts('What follows `porter` on the command line.'),
    files: Schema.map(Schema.string({ format: 'byte' })).describe(
      "Files for the agent's working folder, by name, in base64.",
    ),
    env: Schema.array(Schema.kubernetes('EnvVar')).describe("More variables for the agent's container."),
    envFrom: Schema.array(Schema.kubernetes('EnvFromSource')).describe(
      'Secrets and ConfigMaps to take more variables from.',
    ),
    volumeMounts: Schema.array(Schema.kubernetes('VolumeMount')).describe("More mounts for the agent's container."),
    volumes: Schema.array(Schema.kubernetes('Volume')).describe("More volumes for the agent's pod."),
  }),
  status: Schema.object({ ...progress, job: reference.describe('The Job that carries it out.') }),
};

export const AGENT_CONFIG_SPEC: Schema = Schema.object({
  porterRepository: text("The agent's image, without a tag."),
  porterVersion: text("The tag or digest of the agent's image."),
  pullPolicy: text("The imagePullPolicy of the agent's container."),
  serviceAccount: text('The account that agents run as.'),
  installationServiceAccount: text(
    'The account that bundles run as. Its first pull secret is also used to fetch them.',
  ),
  storageClassName: text("The class of the agents' volumes."),
  volumeSize: text(
    "The size of each volume, 64Mi unless set. It must hold a bundle's inputs and outputs, or the plugins.",
  ),
  retryLimit: Schema.integer({ format: 'int32' }).describe("The backoffLimit of the agents' Jobs."),
  ttlSecondsAfterFinished: Schema.integer({ format: 'int32' })
    .default(600)
    .describe('How long a finished Job is kept.'),
  pluginConfigFile: Schema.object({
    schemaVersion: text("Which revision of Porter's plugin file this follows.").required(),
    plugins: Schema.map(
      Schema.object({
        version: text('The release to install; the newest unless set.'),
        feedURL: text('An Atom feed that lists its releases.'),
        url: text('A folder on the web that holds its releases, in place of a feed.'),
        mirror: text("A copy of Porter's download site."),
      }),
    ).describe('The plugins, by name.'),
  }).describe('Plugins to put on a volume that every agent mounts.'),
});

const pluginSettings = Schema.array(
  Schema.object({
    name: text('What the default-* keys call this entry.').required(),
    plugin: text('Its plugin, such as mongodb or kubernetes.secrets.').required(),
    config: Schema.anyObject().describe('Passed to the plugin as it is.'),
  }),
);

export const PORTER_CONFIG_SPEC: Schema = Schema.object({
  verbosity: text('How much Porter logs: debug, info, warn or error.'),
  namespace: text("The namespace in Porter's store for commands that name none."),
  experimental: texts('Feature flags to turn on.'),
  'build-driver': text('What builds bundles.'),
  'default-storage': text('The entry of storage to use. It wins over default-storage-plugin.'),
  'default-secrets': text('The entry of secrets to use. It wins over default-secrets-plugin.'),
  'default-storage-plugin': text('A storage plugin to use with no settings.'),
  'default-secrets-plugin': text('A secrets plugin to use with no settings.'),
  storage: pluginSettings.describe("Places for Porter's records."),
  secrets: pluginSettings.describe('Places for sensitive values.'),
  telemetry: Schema.object({
    enabled: flag('Whether traces are sent.'),
    endpoint: text("The collector's address."),
    protocol: text('grpc or http/protobuf.'),
    insecure: flag('Whether to do without TLS.'),
    certificate: text('The path of a certificate to trust.'),
    headers: Schema.map(Schema.string()).describe('Sent with every export.'),
    timeout: text('How long an export may take.'),
    compression: text('gzip, or none.'),
    'start-timeout': text('How long to wait for the collector at the start.'),
    'redirect-to-file': text('Whether traces go to a file in place of the collector.'),
  }).describe('OpenTelemetry tracing.'),
});

const KINDS: Readonly<Record<string, readonly [description: string, Version]>> = {
  AgentAction: ['One Porter command, run as a Job.', agentAction],
  AgentConfig: [
    "How agents' Jobs are run. The one called default applies to its whole namespace.",
    {
      spec: AGENT_CONFIG_SPEC,
      status: Schema.object({
        ...actionProgress,
        ready: flag('Whether its plugins are in place. No agent starts before.').default(false).required(),
      }),
    },
  ],
  CredentialSet: ["Says where a bundle's credentials come from.", credentialSet],
  Installation: ['A bundle that Porter keeps installed.', installation],
  InstallationOutput: ["An installation's outputs, as the manager first read them.", installationOutput],
  ParameterSet: ["Says where a bundle's parameters come from.", parameterSet],
  PorterConfig: [
    "The agents' config.yaml. Only the one called default is read.",
    { spec: PORTER_CONFIG_SPEC, statusSubresource: true },
  ],
};

export function porterCrds(): Manifest[] {
  const chart = new Chart(new App(), 'porter');
  return Object.entries(KINDS).map(
    ([kind, [description, version]]) =>
      new Crd(chart, kind, {
        group: 'getporter.org',
        kind,
        description,
        versions: [{ name: 'v1', ...version }],
      }).toJson() as Manifest,
  );
}
