/** Reads the constructs that users give an operator into plain data. */
import { ApiObject } from 'cdk8s';
import { Construct, type IConstruct } from 'constructs';
import { clone } from '../../base/json';
import { originOf, withOrigin, type Manifest } from '../../kube/object/manifest';
import { asManifest } from '../../kube/object/read';
import { GrpcServer } from '../grpc/grpc-server';
import type { GrpcServerOptions } from '../grpc/options';
import type { Definition } from '../pipeline/rendering';
import { scratchChart } from './plus';
import type { OperatorParts, OperatorProps } from './props';

export function constructsAmong(objects: OperatorParts['objects'] = []): IConstruct[] {
  return objects.filter((object): object is IConstruct => Construct.isConstruct(object));
}

/** The plain objects, checked. Those that were not read from a file are the user's to change later, so they are copied. */
export function manifestsAmong(objects: OperatorParts['objects'] = [], place: string): Manifest[] {
  return objects.flatMap((object, index) => {
    if (Construct.isConstruct(object)) return [];
    const origin = originOf(object as Manifest);
    return [withOrigin(asManifest(origin ? object : clone(object), `${place}: objects[${index}]`), origin)];
  });
}

/** The objects and gRPC servers in some constructs and below them. */
export function readConstructs(constructs: Iterable<IConstruct>): {
  objects: Manifest[];
  servers: GrpcServerOptions[];
} {
  const all = [...new Set([...constructs].flatMap((construct) => construct.node.findAll()))];
  return {
    objects: all
      .filter((one) => ApiObject.isApiObject(one))
      .map((object) => asManifest(clone(object.toJson()), object.node.path)),
    servers: all.filter((one) => one instanceof GrpcServer).map((server) => server.options),
  };
}

export function perInstallOf({ perInstall }: OperatorProps, place: string): Definition['perInstall'] {
  return (install) => {
    if (!perInstall) return { objects: [], servers: [] };
    const scope = scratchChart();
    const parts = perInstall(scope, install);
    const { objects, servers } = readConstructs([scope, ...constructsAmong(parts.objects)]);
    return { ...parts, objects: [...manifestsAmong(parts.objects, place), ...objects], servers };
  };
}
