/** What upstream's programs and manifests fix. Keeping the names lets the output apply over an upstream install. */

export const NAME = 'porter-operator';
export const OPERATOR_VERSION = '1.1.0';
export const MANAGER = `${NAME}-controller-manager`;
/** A Deployment's selector cannot change, so it is exactly upstream's. */
export const MANAGER_SELECTOR = { 'control-plane': 'controller-manager' };
/** Other operators' pods have that selector's label too, so whatever else selects the manager uses these. */
export const MANAGER_LABELS = { ...MANAGER_SELECTOR, 'app.kubernetes.io/name': NAME };
export const AGENT_ROLE = `${NAME}-agent-role`;
export const AGENT_ACCOUNT = 'porter-agent';
/** The manager puts these on the pods of agents' Jobs. The pods that run bundles have another jobType. */
export const AGENT_LABELS = { 'getporter.org/managed': 'true', 'getporter.org/jobType': 'porter-agent' };

/** The manager reads the AgentConfig and PorterConfig of this namespace as the first layer, wherever it runs itself. */
export const SYSTEM_NAMESPACE = `${NAME}-system`;
/** The address that the manager dials. */
export const GRPC_SERVICE = 'porter-grpc-service';
export const GRPC_PORT = 3001;
/** Agents take variables from this Secret, if their namespace has it. */
export const ENV_SECRET = 'porter-env';
/** The names that are compiled into the manager. */
export const FIXED_NAMES = [
  { kind: 'AgentConfig', name: 'default' },
  { kind: 'PorterConfig', name: 'default' },
  { kind: 'Service', name: GRPC_SERVICE },
  { kind: 'Secret', name: ENV_SECRET },
];
/** The entry of `storage` in the manager's built-in configuration. */
export const STORE_NAME = 'in-cluster-mongodb';

export const MANAGER_IMAGE = `ghcr.io/getporter/porter-operator-manager:v${OPERATOR_VERSION}`;
export const SERVER_REPOSITORY = 'ghcr.io/getporter/server';
export const AGENT_REPOSITORY = 'ghcr.io/getporter/porter-agent';
/** The Porter that the manager is compiled against, and the first with a server image. */
export const PORTER_VERSION = 'v1.1.0';
export const KUBERNETES_PLUGIN_VERSION = 'v1.0.4';
