import type { Transform } from '../rendering';

export const withoutAbsentGrants: Transform = (objects) => objects;
