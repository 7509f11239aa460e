/** The flags that `render` and `init` share. */
import { Option, type Command } from 'commander';
import { optionsFromFlags } from '../build/operator';
import { explain } from '../explain';
import type { OperatorOptions } from '../operator/options/options';

export interface OperatorFlags {
  readonly namespace?: string;
  readonly scope?: string;
  readonly watchNamespace?: string[];
  readonly watchProxy?: boolean;
  readonly keepClusterRules?: boolean;
  readonly certificates?: string;
  readonly registry?: string;
  readonly primaryDeployment?: string;
}

export function withOperatorFlags(command: Command): Command {
  return command
    .option('-n, --namespace <namespace>', "install into this namespace (default: the source's)")
    .addOption(
      new Option('--scope <scope>', 'ClusterRoles, or Roles only (default: as the source has it)').choices([
        'cluster',
        'namespaced',
      ]),
    )
    .option(
      '--watch-namespace <namespace>',
      'a namespace to manage; repeat it for several (default: its own)',
      (value, all: string[] = []) => [...all, ...value.split(',')],
    )
    .option('--watch-proxy', 'confine a manager that has no watch setting, with a sidecar')
    .option(
      '--keep-cluster-rules',
      "in a namespaced install, keep the grants that no Role can give, or a bundle's clusterPermissions",
    )
    .addOption(
      new Option(
        '--certificates <provider>',
        "what issues webhook certificates (default: the source's own, else cert-manager)",
      ).choices(['cert-manager', 'openshift', 'none']),
    )
    .option('--registry <host>', 'pull every image from this mirror')
    .option('--primary-deployment <name>', "the manager's Deployment, where that cannot be inferred");
}

export function optionsOf({
  namespace,
  scope,
  watchNamespace,
  watchProxy,
  keepClusterRules,
  certificates,
  registry,
  primaryDeployment,
}: OperatorFlags): OperatorOptions {
  const watch = watchNamespace || watchProxy ? { namespaces: watchNamespace, proxy: watchProxy } : undefined;
  return optionsFromFlags({
    namespace,
    scope,
    watch,
    keepClusterRules,
    certificates,
    primaryDeployment,
    images: registry === undefined ? undefined : { registry },
  });
}

/** `--accept ID`, for the commands that a stop blocks. */
export function acceptOption(): Option {
  return new Option('--accept <id>', 'go on despite a stop or a warning with this id; may be repeated').argParser(
    (id: string, all: string[] = []) => {
      // It throws for an id that does not exist.
      explain(id);
      return [...all, id];
    },
  );
}
