import { expect, onTestFinished, test } from 'vitest'
import type { ElicitationQuestion } from '#contract/mcp-elicitation'
import { makeWorld, startEngine } from '../../support/engine'
import { deferred } from '../../support/extensions'
import { settled } from '../../support/mcp'
import { mcpFile } from '../../support/mcp-servers'
import { startOAuthServer } from '../../support/oauth-server'
import { done } from '../../support/steps'

async function signInTo(oauth: (origin: string) => object) {
  const known = await startOAuthServer('secret-0123456789')
  onTestFinished(known.close)
  const world = await makeWorld(
    mcpFile({ known: { url: known.url, oauth: { clientId: 'known', ...oauth(new URL(known.url).origin) } } }),
  )
  const started = await startEngine(
    { ...world, variables: { MCP_CLIENT_SECRET: 'secret-0123456789' } },
    { allowedTools: ['mcp__known'] },
  )
  await settled(started, world.root, 'needs-login')
  await fetch((await started.commands['mcp.login']({ root: world.root, name: 'known' }))!)
  await settled(started, world.root)
  return { ...world, ...started, known, session: await started.open() }
}

test('a sign-in follows WWW-Authenticate, and calls that need more access share one more', async () => {
  const { session, model, known, commands, root, open } = await signInTo(() => ({}))
  known.expire()
  model.script(deferred('mcp__known__whoami'), deferred('mcp__known__whoami'), done, done)
  await session.send('Go')
  const { request } = (await session.question()) as ElicitationQuestion & { request: { url: string } }
  expect(request).toMatchObject({ mode: 'sign-in', server: 'known' })
  expect((await commands['mcp.list']({ root })).items).toMatchObject([
    { state: 'connected', needsLogin: true, warnings: [{ kind: 'scope', detail: 'write' }] },
  ])
  const other = await open()
  await other.send('Go')
  expect(await other.question()).toMatchObject({ request: { url: request.url } })
  await fetch(request.url)
  await Promise.all([session.idle(), other.idle()])
  expect(other.results()[0]?.text).toBe('You hold [key hidden]')
  expect(session.results()[0]?.text).toBe('You hold [key hidden]')
  expect(known.scopes).toEqual(['read offline_access', 'read offline_access write'])

  known.revoke()
  await commands['mcp.reconnect']({ root, name: 'known' })
  expect((await commands['mcp.list']({ root })).items).toMatchObject([{ state: 'needs-login' }])
})

test('a sign-in asks for no more than oauth.scopes, at the server that the definition names', async () => {
  const { session, model, known } = await signInTo((origin) => ({
    scopes: 'profile',
    authServerMetadataUrl: `${origin}/.well-known/oauth-authorization-server/tenant`,
  }))
  model.script(deferred('mcp__known__whoami'), done)
  await session.run()
  expect(session.results()[0]?.text).toContain('needs the scope write, which its oauth.scopes leaves out')
  expect(known.scopes).toEqual(['profile offline_access'])
})
