/** Porter's own kinds of warning, with what `opsynth explain` says of each. */
export const PORTER_WARNINGS = {
  'porter-proxy-off':
    "Porter's manager lists objects in all namespaces, whatever WATCH_NAMESPACE says. With Roles alone and no proxy, the API server refuses that, and the manager exits after two minutes. Remove 'watch.proxy: false', or accept the warning if your own build of the manager reads that variable.",
  'porter-plugins-fixed':
    "To install a set of plugins, the manager edits a PersistentVolume, which no Role can allow. The install works around that for the plugins in 'agentConfig'. An AgentConfig that names any other set blocks the manager's work on all AgentConfigs. Accept the warning if nobody will create one, or set 'keepClusterRules'.",
  'porter-namespace-not-watched':
    "A namespace is listed in 'namespaces', but this namespaced install does not watch it. It gets no agent account and no configuration, and Installations in it do nothing. Give it an install of its own, or use 'scope: cluster'.",
  'porter-jobs-expire':
    "The manager runs an action again when its Job has been deleted. With a short 'ttlSecondsAfterFinished', every install and upgrade is repeated at that interval. Remove the setting, unless that is what you want.",
  'porter-plugin-missing':
    "Porter's configuration uses a plugin that 'agentConfig.pluginConfigFile' does not install, so agents fail when they need it. Add the plugin there. Accept the warning if both your agent image and your server image hold it.",
  'porter-download-not-mirrored':
    "'images.registry' mirrors images, and a plugin is not one: the agents and the gRPC server download it from cdn.porter.sh. In a cluster that cannot reach that host, the manager's pod never starts. Copy the plugin to a web server and give it as the plugin's 'url' or 'mirror', or accept the warning if the cluster can reach cdn.porter.sh.",
  'porter-pull-secret-missing':
    "Some of Porter's pods have a pull secret and others have none, so those cannot pull from a private registry. The manager makes the agents' pods, which get a pull secret only from their ServiceAccount. Use 'images.pullSecrets', which reaches every pod and account of the output. Accept the warning if only the manager's image is private.",
} as const;
