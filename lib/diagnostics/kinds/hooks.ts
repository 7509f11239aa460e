/** Warnings about Helm's and Argo CD's hooks. */
export const HOOKS = {
  'hook-dropped':
    'Helm runs this hook only when a release is deleted, rolled back or tested. kubectl and Flux know nothing of hooks and would run it at install, where a clean-up Job can delete data. So the hook is left out, with the accounts, roles and scripts that only it uses. Read what it does, note what you must do by hand when you uninstall, and accept the warning.',
  'hook-argo-delete':
    "The Job or Pod is a hook for deleting an install, rolling it back or a failed sync. Argo CD and Helm run it at that moment, and Flux is told to skip it, but kubectl would run it at install, where a clean-up Job can delete data. This stops the build, unless 'gitops' names only Argo CD. Accept it if kubectl never applies this output; otherwise leave the object out with 'exclude'.",
  'hook-order':
    "Only Helm can tell an install from an upgrade. Argo CD runs a hook at every sync, and kubectl and Flux run it along with the other objects, at the first install and whenever it changes. That may not suit this hook: it is meant for only one of the two, it is not tried again if it starts too early, or another object names it, so that it cannot get a new name for kubectl. Accept the warning if it can run at any time; otherwise turn it off with the chart's values or 'exclude'.",
  'hook-access-stays':
    "The source grants these rights only while its hooks run, and Argo CD takes them away afterwards. kubectl and Flux cannot be told to, so the hook's ServiceAccount keeps them, and so does whoever can start a pod with that account. The usual rights of a Job that issues a webhook's certificate are not warned of. Accept the warning if that is in order; otherwise narrow the role with a patch, or turn the hook off.",
} as const;
