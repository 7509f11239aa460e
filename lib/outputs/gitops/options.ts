/** The keys of `gitops`. */

/** The objects that make a GitOps controller install the operators in order. */
export interface GitOpsOptions {
  /**
   * Write a Flux Kustomization for each operator.
   * @default - none
   */
  readonly flux?: FluxOptions;
  /**
   * Write an Argo CD Application for each operator.
   * @default - none
   */
  readonly argocd?: ArgoCdOptions;
}

/** Changes to the objects of one operator. They apply after the `patch` that all have. */
export interface OperatorGitOps {
  /** For its Kustomizations. */
  readonly flux?: GitOpsPatch;
  /** For its Application. */
  readonly argocd?: GitOpsPatch;
}

export interface GitOpsPatch {
  /**
   * A merge patch for each Kustomization or Application, with `metadata` and `spec`.
   * @default - none
   */
  readonly patch?: Readonly<Record<string, unknown>>;
}

export interface FluxOptions extends GitOpsPatch {
  /** The Flux source that holds the repository. Required. */
  readonly sourceRef?: {
    /** @default "GitRepository" */
    readonly kind?: 'GitRepository' | 'OCIRepository' | 'Bucket' | 'ExternalArtifact';
    readonly name?: string;
    /** @default - that of the Kustomizations */
    readonly namespace?: string;
  };
  /** The output folder, from the root of the repository. Required. */
  readonly path?: string;
  /**
   * The namespace of the Kustomizations.
   * @default "flux-system"
   */
  readonly namespace?: string;
  /**
   * How often Flux corrects drift, in `h`, `m`, `s` or `ms`.
   * @default "10m"
   */
  readonly interval?: string;
}

export interface ArgoCdOptions extends GitOpsPatch {
  /** The repository. Required. */
  readonly repoURL?: string;
  /** The output folder, from the root of the repository. Required. */
  readonly path?: string;
  /**
   * The branch, tag or commit.
   * @default "HEAD"
   */
  readonly targetRevision?: string;
  /**
   * The cluster, by its `server` or its `name`.
   * @default - the one that Argo CD runs in
   * @merge replace
   */
  readonly destination?: { readonly server?: string; readonly name?: string };
  /**
   * The AppProject.
   * @default "default"
   */
  readonly project?: string;
  /**
   * The namespace of the Applications.
   * @default "argocd"
   */
  readonly namespace?: string;
}
