/** Warnings about certificates and webhooks. */
export const CERTIFICATES = {} as const;
