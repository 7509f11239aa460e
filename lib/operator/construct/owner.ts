/** Which operator a construct belongs to. The tree is never changed, so ids, paths and validations stay as cdk8s has them. */
import type { IConstruct } from 'constructs';
import { OpsynthError } from '../../base/errors';
import type { CertificateProvider } from '../options/options';

/** What a part of an operator may ask of it. */
export interface Owner {
  readonly name: string;
  readonly namespace: string;
  readonly certificates: CertificateProvider | undefined;
}

const owners = new WeakMap<IConstruct, Owner>();

/** Makes a construct, and all below it, part of an operator. */
export function claim(construct: IConstruct, owner: Owner): void {
  owners.set(construct, owner);
}

export function ownerOf(construct: IConstruct): Owner | undefined {
  return construct.node.scopes.map((scope) => owners.get(scope)).findLast(Boolean);
}

const REMEDY = 'make it with the Operator as its scope';

/** @param what such as 'a Webhook' */
export function requireOwner(construct: IConstruct, what: string): Owner {
  const owner = ownerOf(construct);
  if (!owner) throw new OpsynthError(construct.node.path, `${what} belongs to an operator`, REMEDY);
  return owner;
}

/** Fails the synth if by then no operator has the construct. */
export function validateOwned(construct: IConstruct, what: string): void {
  construct.node.addValidation({
    validate: () => (ownerOf(construct) ? [] : [`${what} belongs to an operator; ${REMEDY}`]),
  });
}
