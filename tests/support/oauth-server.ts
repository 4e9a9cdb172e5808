import { createHash } from 'node:crypto'
import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { text } from 'node:stream/consumers'
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js'
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js'

/**
 * An MCP server behind OAuth, with registration, PKCE and refresh tokens that work once. Visiting its sign-in page consents.
 * With `secret` it takes only the client `known`, and only its `WWW-Authenticate` header says where to sign in. Its tool then needs the scope `write`.
 */
export async function startOAuthServer(secret?: string) {
  let challenge = ''
  let issued = 0
  const state = { token: '', refresh: '', scopes: [] as string[] }
  const issuerPath = secret ? '/tenant' : ''
  const server = createServer(async (request, response) => {
    const { pathname, searchParams: query } = new URL(request.url!, url)
    const json = (body: object, status = 200) =>
      response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body))
    if (pathname === '/about')
      return json({ resource: `${url}/mcp`, authorization_servers: [url + issuerPath] })
    if (pathname === `/.well-known/oauth-authorization-server${issuerPath}`) {
      const endpoints = {
        authorization_endpoint: `${url}/authorize`,
        token_endpoint: `${url}/token`,
        registration_endpoint: secret ? undefined : `${url}/register`,
      }
      return json({
        issuer: url + issuerPath,
        scopes_supported: ['read', 'write', 'offline_access'],
        ...endpoints,
        response_types_supported: ['code'],
        code_challenge_methods_supported: ['S256'],
      })
    }
    if (pathname === '/register') return json({ ...JSON.parse(await text(request)), client_id: 'client' })
    if (pathname === '/authorize') {
      state.scopes.push(query.get('scope') ?? '')
      challenge = query.get('code_challenge')!
      return response
        .writeHead(302, { location: `${query.get('redirect_uri')}?code=granted&state=${query.get('state')}` })
        .end()
    }
    if (pathname === '/token') {
      if (secret && request.headers.authorization !== `Basic ${btoa(`known:${secret}`)}`)
        return json({ error: 'invalid_client' }, 401)
      const form = new URLSearchParams(await text(request))
      const proof = createHash('sha256')
        .update(form.get('code_verifier') ?? '')
        .digest('base64url')
      if (proof !== challenge && form.get('refresh_token') !== state.refresh)
        return json({ error: 'invalid_grant' }, 400)
      return json({
        access_token: (state.token = `access-0123456789-${++issued}`),
        refresh_token: (state.refresh = `refresh-0123456789-${issued}`),
        token_type: 'Bearer',
      })
    }
    if (pathname !== '/mcp') return json({}, 404)
    if (secret)
      response.setHeader('www-authenticate', `Bearer resource_metadata="${url}/about", scope="read"`)
    if (request.headers.authorization !== `Bearer ${state.token}`) return json({}, 401)
    const body = JSON.parse((await text(request)) || 'null')
    if (secret && body?.method === 'tools/call' && !state.scopes.at(-1)?.includes('write')) {
      response.setHeader(
        'www-authenticate',
        `Bearer error="insufficient_scope", resource_metadata="${url}/about", scope="write"`,
      )
      return json({}, 403)
    }
    const mcp = new McpServer({ name: 'guarded', version: '1' })
    mcp.registerTool('whoami', {}, () => ({ content: [{ type: 'text', text: `You hold ${state.token}` }] }))
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined })
    await mcp.connect(transport)
    return transport.handleRequest(request, response, body)
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`
  return {
    url: `${url}/mcp`,
    /** What each sign-in has asked for. */
    scopes: state.scopes,
    expire: () => void (state.token = 'expired'),
    revoke: () => void (state.token = state.refresh = 'revoked'),
    close: () => server.close().closeAllConnections(),
  }
}
