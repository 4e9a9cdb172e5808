import { call, results } from '../../support/model-server'
import { done } from '../../support/steps'
import { startWebServer } from '../../support/web-server'
import { expect, KEY, test } from '../app'

test('uncaught errors are in the copied diagnostics with their stacks, and without the key', async ({
  app,
}) => {
  const { electron, page } = app
  await electron.evaluate((_, key) => {
    setTimeout(function failInMain() {
      throw new Error(`Main broke with ${key}`)
    })
  }, KEY)
  await expect(page.getByText('Main broke with [key hidden]')).toBeVisible()
  // An error that is really thrown would fail this test through the `pageerror` check.
  await page.evaluate(`(function failInPage() {
    dispatchEvent(new ErrorEvent('error', { error: new Error('The page broke') }))
  })()`)

  const sent = await page.evaluate(`Promise.all([
    window.coppice.invoke('project.open', { path: '/', options: { trust: true } }),
    window.coppice.invoke('diagnostics.read', {}),
    window.coppice.invoke('keychain.get', { account: 'any' }),
  ])`)
  expect(sent).toEqual(Array(3).fill({ ok: false, code: 'bad-request', detail: 'unknown command' }))

  await electron.evaluate(({ Menu }) => {
    const help = Menu.getApplicationMenu()!.items.at(-1)!.submenu!.items
    help.find(({ label }) => label === 'Copy Diagnostics')!.click()
  })
  const copied = () => electron.evaluate(({ clipboard }) => clipboard.readText())
  await expect
    .poll(copied)
    .toMatch(/^Coppice: [^]*Sandbox: [^]*Main broke[^]*failInMain[^]*The page broke[^]*failInPage/)
  expect(await copied()).not.toContain(KEY)
})

test.describe('with the engine in a child process', () => {
  test.use({ engine: 'child' })

  test('the agent drives the page, which stays where it is when a link leads to a site that nobody approved', async ({
    launch,
    model,
    project,
  }) => {
    const other = await startWebServer({})
    const elsewhere = `http://localhost:${other.port}`
    const site = await startWebServer({
      '/': `<title>Start</title><a id=link href="${elsewhere}/linked">Link</a> <a id=moved href="/moved">Moved</a>
        <script>console.error('Careful')</script>`,
      '/moved': { status: 302, headers: { location: `${elsewhere}/redirected` } },
    })
    const browse = (action: string, more = {}) => ({ calls: [call('Browser', { action, ...more })] })
    model.script(
      browse('navigate', { url: site.url }),
      browse('click', { target: '#link' }),
      browse('click', { target: '#moved' }),
      browse('tree'),
      done,
    )
    const app = await launch({ args: [project, '--trust', '--permission-mode', 'acceptEdits'] })
    await app.send('Look at the site')
    await app.allow(site.url)
    await expect(app.conversation).toContainText('Done.', { timeout: 60_000 })

    const [opened, linked, redirected, tree] = results(model.requests.at(-1)!)
    expect(opened).toMatch(/"Start"[^]*Careful/)
    expect(linked).toContain(`${elsewhere}/linked was blocked`)
    expect(redirected).toContain(`${elsewhere}/redirected was blocked`)
    expect(tree).toMatch(new RegExp(`^${site.url}/\n[^]*Moved`))
    expect(other.requests).toEqual([])
    for (const server of [site, other]) server.close()
  })
})
