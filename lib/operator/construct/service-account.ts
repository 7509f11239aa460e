import type { IServiceAccount, SubjectConfiguration } from 'cdk8s-plus-28';
import { Construct } from 'constructs';

/** The manager's account, as cdk8s-plus refers to one. The operator writes the object itself. */
export class ManagerAccount extends Construct implements IServiceAccount {
  public readonly apiVersion = 'v1';
  public readonly apiGroup = '';
  public readonly kind = 'ServiceAccount';
  public readonly resourceType = 'serviceaccounts';

  /** @param find is asked at each use, since the manager may be made later */
  constructor(
    scope: Construct,
    id: string,
    private readonly find: () => { readonly name: string; readonly namespace: string },
  ) {
    super(scope, id);
  }

  public get name(): string {
    return this.find().name;
  }

  public get resourceName(): string {
    return this.name;
  }

  public toSubjectConfiguration(): SubjectConfiguration {
    return { kind: this.kind, ...this.find() };
  }
}
