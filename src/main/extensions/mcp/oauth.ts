import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { auth, type OAuthClientProvider } from '@modelcontextprotocol/sdk/client/auth.js'
import type { RemoteServer } from './definition'
import type { Login, Logins } from './logins'

const SIGN_IN_MS = 5 * 60_000

interface OAuthOptions {
  server: RemoteServer
  logins: Logins
  fetch: typeof fetch
  log: (text: string) => void
}

/** The provider refreshes tokens. If the user has to sign in, `onAddress` receives the address. */
export function createAuthProvider(
  { server, logins, log }: OAuthOptions,
  first: Login,
  onAddress?: (url: URL) => void,
): OAuthClientProvider {
  let login = first
  let verifier = ''
  const state = randomUUID()
  const { clientId } = server.oauth
  return {
    redirectUrl: login.redirect,
    clientMetadata: {
      client_name: 'Coppice',
      redirect_uris: [login.redirect],
      grant_types: ['authorization_code', 'refresh_token'],
      response_types: ['code'],
      token_endpoint_auth_method: 'none',
    },
    state: () => state,
    clientInformation: () => (clientId ? { client_id: clientId } : login.client),
    saveClientInformation: (client) => void (login = { ...login, client }),
    // Another worktree's connection may have refreshed them.
    tokens: async () => (onAddress ? login : await logins.find(server.url))?.tokens,
    async saveTokens(tokens) {
      login = { ...login, tokens }
      if (!(await logins.save(server.url, login)))
        log('There is no system keychain, so this sign-in lasts until you quit.\n')
    },
    invalidateCredentials: (scope) =>
      scope === 'tokens' || scope === 'all' ? logins.forget(server.url) : undefined,
    redirectToAuthorization: (url) => onAddress?.(url),
    saveCodeVerifier: (given) => void (verifier = given),
    codeVerifier: () => verifier,
  }
}

/** Gives the address for the user's browser. `finished` settles when the browser returns, or at the time limit. */
export async function signIn(
  options: OAuthOptions,
  stop: AbortSignal,
): Promise<{ address: string | null; finished: Promise<void> }> {
  const { server, fetch: fetchFn } = options
  const listener = createServer()
  await once(listener.listen(server.oauth.callbackPort ?? 0, '127.0.0.1'), 'listening')
  const signal = AbortSignal.any([stop, AbortSignal.timeout(SIGN_IN_MS)])
  const close = (): void => listener.close().closeIdleConnections()
  // A client that was registered beforehand names `localhost`.
  const redirect = `http://${server.oauth.callbackPort ? 'localhost' : '127.0.0.1'}:${(listener.address() as AddressInfo).port}/callback`
  const asked: URL[] = []
  const provider = createAuthProvider(options, { version: 1, redirect }, (url) => asked.push(url))
  const code = new Promise<string>((resolve, reject) => {
    signal.addEventListener('abort', () => reject(new Error('The sign-in was not finished.')))
    listener.on('request', (request, response) => {
      const query = new URL(request.url ?? '', redirect).searchParams
      if (query.get('state') !== asked[0]?.searchParams.get('state'))
        return void response.writeHead(404).end()
      const given = query.get('code')
      response
        .writeHead(200, { 'content-type': 'text/plain; charset=utf-8', connection: 'close' })
        .end('You can close this tab and go back to Coppice.')
      if (given) resolve(given)
      else
        reject(new Error(`The sign-in was refused: ${query.get('error_description') ?? query.get('error')}`))
    })
  })
  const finished = code
    .then(async (authorizationCode) => {
      await auth(provider, { serverUrl: server.url, authorizationCode, fetchFn })
    })
    .finally(close)
  await auth(provider, { serverUrl: server.url, fetchFn }).catch((error: unknown) => {
    // `finished` rejects later, and nothing waits for it now.
    finished.catch(() => undefined)
    close()
    throw error
  })
  return { address: asked[0]?.href ?? null, finished }
}
