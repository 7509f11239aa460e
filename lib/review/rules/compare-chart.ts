/** The kinds of finding that only `opsynth compare-chart` makes, worst first. */
export const UPGRADE_RULES = {
  'upgrade-deletes': [
    'breaking',
    "Helm deletes what the new chart lacks. Give our object its name in 'outputs.helm.names', add it in 'outputs.helm.templates', or waive this if it may go.",
  ],
  'upgrade-not-owned': [
    'breaking',
    'Helm refuses to change an object that the release does not own. Have users upgrade with --take-ownership (with Helm 4 also --force-conflicts), and pass that flag here.',
  ],
  'value-refused': [
    'breaking',
    "The upgrade fails for anyone who sets it. List it in 'outputs.helm.renamedValues', 'outputs.helm.values' or 'outputs.helm.ignoredValues'.",
  ],
  'value-ignored': [
    'risky',
    "Anyone who sets it loses its effect. Map it in 'outputs.helm.renamedValues', or say so in the release notes.",
  ],
  'upgrade-leaves': ['info', 'Nothing upgrades it any more. Users may delete it if nothing needs it.'],
} as const;
