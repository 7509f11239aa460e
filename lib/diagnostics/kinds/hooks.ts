/** Warnings about Helm's and Argo CD's hooks. */
export const HOOKS = {
  'hook-dropped':
    'Helm runs this hook only when a release is deleted, rolled back or tested. kubectl and Flux know nothing of hooks and would run it at install, where a clean-up Job can delete data. So the hook is left out, with the accounts, roles and scripts that only it uses. Read what it does, note what you must do by hand when you uninstall, and accept the warning.',
  'hook-argo-delete':
    "The object has Argo CD's annotation for a hook that runs when the application is deleted. Argo CD honours it, but kubectl and Flux would apply the object at install, where a clean-up Job can delete data. Accept the warning if only Argo CD applies this output; otherwise leave the object out with 'exclude'.",
  'hook-order':
    "Helm runs this hook before or after the other objects, and so does Argo CD. kubectl and Flux apply it along with them, also on a first install where Helm would run it only on upgrades. Most such Jobs retry until they succeed. Accept the warning if you use Argo CD or the order does not matter; otherwise turn the hook off with the chart's values or 'exclude'.",
} as const;
