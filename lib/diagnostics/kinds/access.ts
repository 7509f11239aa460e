/** Warnings about RBAC, scope and watched namespaces. */
export const ACCESS = {} as const;
