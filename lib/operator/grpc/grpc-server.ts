import { Construct } from 'constructs';
import { OpsynthError } from '../../base/errors';
import { validateAs } from '../../base/validate';
import { requireOwner, validateOwned } from '../construct/owner';
import { checkedLater, resolveTokens } from '../construct/tokens';
import { checkGrpcOptions } from '../options/check-options';
import { withDefaults, type Server } from './objects';
import type { GrpcServerOptions } from './options';
import { caFolderOf } from './tls';

/**
 * A gRPC server beside an operator's manager, with its Service, probes, configuration and NetworkPolicy. Make it with
 * the `Operator` as its scope, or give it among the operator's `objects`. The `grpcServer` option does the same for one server.
 */
export class GrpcServer extends Construct {
  /** @internal */
  public readonly options: () => GrpcServerOptions;
  /** The props that give its address. Others may hold a `Lazy` that asks for it. */
  private readonly naming: GrpcServerOptions;

  constructor(scope: Construct, id: string, props: GrpcServerOptions) {
    super(scope, id);
    this.options = checkedLater(props, this, (resolved) => {
      const document = { placeOf: (): string => this.node.path };
      const options = validateAs('GrpcServerOptions', resolved, document) as GrpcServerOptions;
      checkGrpcOptions(options, [], document);
      return options;
    });
    const { name, serviceName, namespace, port, tls } = props;
    this.naming = { image: '', name, serviceName, namespace, port, tls };
    validateOwned(this, 'a GrpcServer');
  }

  /**
   * `HOST:PORT`, for pods in the operator's namespace. The host is the Service's short name, which holds in any namespace,
   * unless the server is in another one or has a certificate from OpenShift, which lacks that name.
   */
  public get address(): string {
    const owner = requireOwner(this, 'a GrpcServer');
    const { serviceName, namespace, port, tls } = this.resolved();
    const isShort = namespace === owner.namespace && !(tls && owner.certificates === 'openshift');
    return `${isShort ? serviceName : `${serviceName}.${namespace}.svc`}:${port}`;
  }

  /** With `tls`, the file in the manager's container that holds the CA of the server's certificate. */
  public get caFile(): string {
    if (!this.naming.tls) throw new OpsynthError(this.node.path, 'a server without TLS has no CA', "set 'tls: true'");
    return `${caFolderOf(this.resolved())}/ca.crt`;
  }

  private resolved(): Server {
    const owner = requireOwner(this, 'a GrpcServer');
    return withDefaults(resolveTokens(this.naming, this), owner);
  }
}
