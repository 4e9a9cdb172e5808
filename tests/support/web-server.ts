import { once } from 'node:events'
import { createServer, type IncomingHttpHeaders, type OutgoingHttpHeaders } from 'node:http'
import type { AddressInfo } from 'node:net'
import { text } from 'node:stream/consumers'

export type Page = string | { status?: number; headers?: OutgoingHttpHeaders; body?: string | Buffer }

/** Serves pages by path on loopback. A string is HTML. */
export async function startWebServer(pages: Record<string, Page>) {
  const requests: { url: string; headers: IncomingHttpHeaders; body: string }[] = []
  const server = createServer((request, response) => {
    void text(request).then((body) => {
      const { url = '', headers } = request
      requests.push({ url, headers, body })
      const found = pages[url.split('?')[0]!] ?? { status: 404, body: 'Not here' }
      const page =
        typeof found === 'string' ? { headers: { 'content-type': 'text/html' }, body: found } : found
      response.writeHead(page.status ?? 200, page.headers).end(page.body)
    })
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const { port } = server.address() as AddressInfo
  return {
    port,
    url: `http://127.0.0.1:${port}`,
    requests,
    close: () => server.close().closeAllConnections(),
  }
}
