import { spawn } from 'node:child_process'
import { once } from 'node:events'
import http from 'node:http'
import type { AddressInfo } from 'node:net'
import { buffer } from 'node:stream/consumers'
import { cleanEnvironment } from './scratch'

/** Serves the repositories in a folder through `git http-backend`, to one login. */
export async function startGitServer(folder: string, login: string) {
  const server = http.createServer(async (request, response) => {
    const body = await buffer(request)
    if (request.headers.authorization !== `Basic ${btoa(login)}`) {
      return void response.writeHead(401, { 'www-authenticate': 'Basic realm="git"' }).end()
    }
    const { pathname, search } = new URL(request.url!, 'http://server')
    const backend = spawn('git', ['http-backend'], {
      env: {
        ...cleanEnvironment(folder),
        GIT_PROJECT_ROOT: folder,
        GIT_HTTP_EXPORT_ALL: '1',
        REMOTE_USER: 'user',
        PATH_INFO: pathname,
        QUERY_STRING: search.slice(1),
        REQUEST_METHOD: request.method,
        CONTENT_TYPE: request.headers['content-type'],
        HTTP_CONTENT_ENCODING: request.headers['content-encoding'],
        GIT_PROTOCOL: request.headers['git-protocol'] as string,
      },
    })
    backend.stdin.on('error', () => {}).end(body)
    const answer = await buffer(backend.stdout)
    const end = answer.indexOf('\r\n\r\n')
    const headers = answer.toString('latin1', 0, end).split('\r\n')
    response
      .writeHead(
        200,
        headers.flatMap((line) => line.split(': ')),
      )
      .end(answer.subarray(end + 4))
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  return { host: `127.0.0.1:${(server.address() as AddressInfo).port}`, close: () => void server.close() }
}
