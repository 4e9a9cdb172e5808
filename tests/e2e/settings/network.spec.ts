import { COMPANY_HOST, companyNetwork } from '../../support/company-network'
import { expect, test } from '../app'

test('the window uses the system’s proxy, and shows a warning under its reply', async ({ launch, model }) => {
  const closers: (() => void)[] = []
  try {
    const { authority, proxy, asked } = await companyNetwork(model.port, (close) => closers.push(close))
    const app = await launch({
      env: { OPENAI_BASE_URL: `https://${COMPANY_HOST}/v1`, SSL_CERT_FILE: authority },
    })
    await app.electron.evaluate(
      ({ session }, proxyRules) => session.defaultSession.setProxy({ proxyRules }),
      proxy,
    )
    await app.trust()
    const markup = { text: 'Now: <function=Read>' }
    model.script(markup, markup)
    await app.send('Hello')
    await expect(app.conversation).toContainText('chat template or tool parser')
    expect(asked).toContain(`CONNECT ${COMPANY_HOST}:443`)
  } finally {
    for (const close of closers) close()
  }
})
