/** Downloads one file into the cache: a manifest, a chart repository's index or a packaged chart. */
import { OpsynthError } from '../../base/errors';
import { LIMITS } from '../../base/limits';
import { repositoryLogin, type RepositoryLogin } from '../auth/helm-config';
import { Cache, digestOf } from '../cache';
import type { FileRequest } from '../options';
import { Progress } from '../progress';
import { networkError, withRetries } from './failures';
import { allowPlain, Http, isRedirect, MOST_REDIRECTS, type Reply } from './http';
import { isLoopback } from './transport';

/** With `request.digest`, content that has another is not kept. */
export async function downloadFile(request: FileRequest): Promise<Buffer> {
  const { place, repository } = request;
  const start = new URL(repository ?? request.url);
  const login = repository === undefined ? undefined : repositoryLogin(repository);
  const http = new Http({ ...request, caFile: request.caFile ?? login?.caFile }, place, start.host);
  if (start.protocol === 'http:' && !isLoopback(start) && !http.isListedPlain(start)) {
    throw new OpsynthError(
      place,
      'the address is plain HTTP, which anyone on the way can change',
      `use https://; or, ${allowPlain(start)}`,
    );
  }
  const authorizationFor = (url: URL): string | undefined =>
    login?.basic && url.origin === start.origin ? `Basic ${login.basic}` : undefined;
  const progress = new Progress(place);
  progress.step('pulling');
  const content = await withRetries(async () => {
    let url = http.destination(request.url, start, start);
    for (let redirects = 0; redirects <= MOST_REDIRECTS; redirects++) {
      const reply = await http.send(url, { authorization: authorizationFor(url) }).catch((error: unknown) => {
        throw networkError(error, place, url);
      });
      if (reply.status === 200) {
        const total = Number(reply.header('content-length'));
        return http.readAll(reply, LIMITS.sourceBytes, (bytes) => progress.received(bytes, total));
      }
      await http.rest(reply);
      if (!isRedirect(reply)) throw refusal(http, reply, request, url.origin === start.origin, login);
      url = http.destination(reply.header('location')!, url, start);
    }
    throw http.redirectLoop(start);
  }).finally(() => progress.clear());
  const digest = digestOf(content);
  if (digest === (request.digest ?? digest)) new Cache(request.cacheDir).writeBlob(digest, content);
  return content;
}

function refusal(
  http: Http,
  reply: Reply,
  { place, repository }: FileRequest,
  isOwnHost: boolean,
  login?: RepositoryLogin,
): OpsynthError {
  const said = `${reply.url.host} answered ${reply.status}`;
  const busy = http.busy(reply, said);
  if (busy) return busy;
  if (reply.status !== 401 && reply.status !== 403) {
    const cause = reply.status === 404 ? `there is no such file: ${said}` : said;
    return new OpsynthError(place, cause, 'check the address');
  }
  if (!isOwnHost) {
    const cause = `access is denied: ${said}, and credentials are never sent on to another host`;
    return new OpsynthError(
      place,
      cause,
      `check that this network may reach ${reply.url.host}, or tell the server's owner`,
    );
  }
  if (repository === undefined) {
    return new OpsynthError(
      place,
      `access is denied: ${said}`,
      'check the address, or download the file and name its path',
    );
  }
  const how = login?.basic ? ` with the credentials from ${login.file}` : ', and there are no credentials';
  const remedy = `run 'helm repo add NAME ${repository} --username USER${login?.basic ? ' --force-update' : ''}'`;
  return new OpsynthError(place, `access is denied${how}: ${said}`, remedy);
}
