/** Finds etcd and kube-apiserver on this machine. */
import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, resolve } from 'node:path';
import { OpsynthError } from '../../base/errors';

/** The path of each program. */
export interface Programs {
  readonly etcd: string;
  readonly apiServer: string;
}

const INSTALL =
  'install both with \'export KUBEBUILDER_ASSETS="$(go run sigs.k8s.io/controller-runtime/tools/setup-envtest@latest use -p path)"\', or with ' +
  "'micromamba create -y -p ~/.opsynth/kubernetes -c conda-forge kubernetes-server etcd && export KUBEBUILDER_ASSETS=~/.opsynth/kubernetes/bin'";

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** Each is taken from KUBEBUILDER_ASSETS, and else from PATH. */
export function findPrograms(): Programs {
  const { KUBEBUILDER_ASSETS: assets, PATH = '' } = process.env;
  const folders = [assets ?? '', ...PATH.split(delimiter)].filter(Boolean);
  const find = (name: string): string | undefined => folders.map((folder) => resolve(folder, name)).find(isProgram);
  const [etcd, apiServer] = [find('etcd'), find('kube-apiserver')];
  if (etcd && apiServer) return { etcd, apiServer };
  const missing = [etcd ? [] : 'etcd', apiServer ? [] : 'kube-apiserver'].flat().join(' and ');
  const where = assets ? `KUBEBUILDER_ASSETS (${assets})` : 'KUBEBUILDER_ASSETS, which is not set,';
  throw new OpsynthError(missing, `not found in ${where} or on PATH`, INSTALL);
}
