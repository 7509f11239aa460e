/** Warnings about namespaces and overlays. */
export const NAMESPACES = {
  'reference-missing':
    'An object refers to a ServiceAccount or a Service that the output does not hold. Without the account its pods are never created, and without the Service every call to it fails. Add the object to the source. Accept the warning if the operator, or another package, creates it.',
} as const;
