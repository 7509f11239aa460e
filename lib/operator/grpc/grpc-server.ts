import { Construct } from 'constructs';
import { validateAs } from '../../base/validate';
import { checkGrpcOptions } from '../options/check-options';
import type { GrpcServerOptions } from './options';

/**
 * A gRPC server beside an operator's manager, with its Service, probes, configuration and NetworkPolicy. Make it with
 * the `Operator` as its scope, or give it among the operator's `objects`. The `grpcServer` option does the same for one server.
 */
export class GrpcServer extends Construct {
  /** @internal */
  public readonly options: GrpcServerOptions;

  constructor(scope: Construct, id: string, props: GrpcServerOptions) {
    super(scope, id);
    const document = { placeOf: (): string => this.node.path };
    this.options = validateAs('GrpcServerOptions', props, document) as GrpcServerOptions;
    checkGrpcOptions(this.options, [], document);
    // An operator takes its constructs out of the tree, so one that is still there belongs to none.
    const inTree = (): boolean =>
      this.node.scopes.every((one) => !one.node.scope || one.node.scope.node.tryFindChild(one.node.id) === one);
    this.node.addValidation({
      validate: () =>
        inTree() && !this.inOperator()
          ? ['a GrpcServer belongs to an operator; make it with the Operator as its scope']
          : [],
    });
    (scope as { refresh?: () => void }).refresh?.();
  }

  private inOperator(): boolean {
    return this.node.scopes.some((one) => 'refresh' in one);
  }
}
