/** Warnings about syncing with Argo CD and Flux. */
export const GITOPS = {
  'flux-needs-ordered-bases':
    "The output holds a custom resource that the API server accepts only while the operator runs, because of the operator's own webhook or because the operator brings its CRD. Flux dry-runs a whole base before it applies any of it, so with one base it installs nothing, or never applies the commit that would repair a broken operator. Point one Flux Kustomization at each folder of ordered/, as ordered/README.md shows. Accept this once you have, or if you do not use Flux.",
  'flux-decryption-unset':
    "The output holds an object that SOPS has encrypted, and Flux applies one only if its Kustomization has 'spec.decryption'. Add that through 'gitops.flux.patch', for all operators or for this one. Accept the warning if the Kustomization that applies _gitops/flux patches it in.",
  'operator-blocks-itself':
    'An object that must be applied with the operator, such as its own Deployment or its settings, is accepted only while the operator runs. Once the operator is down, no change to that object can be applied, and Flux then applies nothing else of the base either. Exempt the object from the webhook with a patch. If you accept this, be ready to delete the webhook configuration by hand in order to repair the operator.',
  'argocd-needs-conversion':
    "Argo CD watches a kind at its preferred version, and asks the API server for a resource that git holds at another. Where that needs the operator's conversion webhook, Argo CD cannot compare the Application while the operator is down, and so does not sync the commit that would repair it. Write the resource at the preferred version, or apply it from another Application, such as an entry of its own under 'operators'. This stops the build where 'gitops.argocd' is set.",
  'argocd-excludes-kind':
    "By default, Argo CD 3 neither applies nor watches Endpoints, EndpointSlices and Leases, and still reports the Application as synced. A Service without a selector then leads nowhere. Take the kind out of 'resource.exclusions' in argocd-cm, and accept this. Where 'gitops.argocd' is set, it stops the build for Endpoints and EndpointSlices.",
} as const;
