/** Warnings that a review gives, or that a build shares with it. */
export const REVIEW = {
  'service-unreachable':
    "A webhook, a conversion webhook or an APIService calls a Service that cannot answer: it lacks that port, selects no pod of the install, forwards to a port that its pods do not have, or its pods' certificate is issued for another name. Every request that the webhook covers then fails, unless its failurePolicy is Ignore. Accept the warning if the operator starts those pods itself. It stops a build when the API server calls the Service, unless the only doubt is a port that no container declares.",
  'waiver-unused':
    'An entry of the waivers file matches no finding of this review. Either its change has been merged, and the entry can be deleted, or its id, rule or object is wrong, and the finding that it was meant for still counts.',
} as const;
