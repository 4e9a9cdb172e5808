import { readFileSync } from 'node:fs'
import { gzipSync } from 'node:zlib'
import iconv from 'iconv-lite'
import { expect, onTestFinished, test } from 'vitest'
import { findProviderEngine } from '../../../src/main/models/search/engines'
import { storedSearchSchema } from '../../../src/main/models/search/web-search'
import { checkAddress, webAddress } from '../../../src/main/web/download'
import { startSession } from '../../support/engine'
import { call } from '../../support/model-server'
import { done } from '../../support/steps'
import { type Page, startWebServer } from '../../support/web-server'
import { samplePath } from '../../support/samples'

const deferred = (name: string, input: object) => call('CallTool', { name, input })
const fetching = (...urls: string[]) => ({ calls: urls.map((url) => deferred('WebFetch', { url })) })
const json = (value: object): Page => ({ body: JSON.stringify(value) })

async function serve(pages: Record<string, Page>) {
  const server = await startWebServer(pages)
  onTestFinished(server.close)
  return server
}

async function fetched(
  urls: string[],
  allowedTools = ['WebFetch(domain:127.0.0.1)'],
  disallowedTools: string[] = [],
) {
  const { session, model } = await startSession({}, { allowedTools, disallowedTools })
  model.script(fetching(...urls), done)
  await session.run()
  const [{ calls }] = session.entries('assistant') as [{ calls: { id: string }[] }]
  return calls.map(({ id }) => session.results().find(({ callId }) => callId === id)!.text)
}

test('gives the main content as Markdown, in any charset, and refuses what is too large or not text', async () => {
  const chinese = '<meta charset="gb2312"><p>安装依赖之后运行测试</p>'
  const html = { 'content-type': 'text/html; charset=iso-8859-1' }
  const { url } = await serve({
    '/docs/a': `<html><head><title>Guide</title><script>track()</script></head><body><nav>Menu</nav><main>
      <h2>Install</h2><p>See <a href="b">the next page</a>.</p><pre><code class="language-sh">npm i</code></pre>
      <table><tr><th>Flag</th><th>Use</th></tr><tr><td>-v</td><td>More</td></tr></table>
      <aside>Back up first</aside><div role=tabpanel hidden>pnpm add</div><p hidden>Spinner</p><h2 class="header">Usage</h2>
      <section id="extra-options">Rare flags</section><pre>a_b *c*<br>  <b>&lt;d></b></pre>
      <p>${'A long sentence, with commas, about the library. '.repeat(20)}</p></main></body></html>`,
    '/bare': '<!doctype html><body><p>Hello</p></body>',
    '/gbk': {
      headers: { ...html, 'content-encoding': 'gzip' },
      body: gzipSync(iconv.encode(chinese, 'gbk')),
    },
    '/sjis': {
      headers: { 'content-type': 'text/plain; charset=Shift_JIS' },
      body: iconv.encode('こんにちは', 'sjis'),
    },
    '/undeclared': { headers: { 'content-type': 'text/plain' }, body: iconv.encode('주석', 'euc-kr') },
    '/bomb': { headers: { 'content-encoding': 'gzip' }, body: gzipSync(Buffer.alloc(11 * 2 ** 20)) },
    '/pdf': { headers: { 'content-type': 'application/pdf' }, body: '%PDF-1.7' },
    '/loop': { status: 302, headers: { location: '/loop' } },
  })
  const [guide, undeclared, ...others] = await fetched(
    ['docs/a', 'undeclared', 'bare', 'gbk', 'sjis', 'bomb', 'pdf', 'loop', 'gone'].map(
      (path) => `${url}/${path}`,
    ),
  )
  for (const part of [
    '# Guide',
    '## Install',
    `[the next page](${url}/docs/b)`,
    '```sh\nnpm i\n```',
    '| Flag | Use |',
    'Back up first',
    'pnpm add',
    '## Usage',
    'Rare flags',
    '```\na_b *c*\n  <d>\n```',
  ])
    expect(guide).toContain(part)
  expect(undeclared).toMatch(/declares none.*encoding set.*\ufffd/s)
  expect(guide).not.toMatch(/Menu|track|Spinner/)
  expect(others).toEqual(
    [
      'Hello',
      '安装依赖之后运行测试',
      'こんにちは',
      'over 10 MB',
      'a PDF document',
      'again and again',
      'HTTP 404',
    ].map((text) => expect.stringContaining(text)),
  )
})

test('asks for the domain, and gives a long page in parts from one download', async () => {
  const lines = Array.from({ length: 4000 }, (_, index) => `line ${index}\n`).join('')
  const { url, requests } = await serve({ '/': { body: lines } })
  const { session, model } = await startSession()
  model.script(fetching(url), { calls: [deferred('WebFetch', { url, page: 2 })] }, done)
  await session.send('Go')
  expect(await session.decide('session')).toMatchObject({
    proposal: { kind: 'address' },
    rules: ['WebFetch(domain:127.0.0.1)'],
  })
  await session.idle()
  const texts = session.results().map(({ text }) => text)
  expect(texts[0]).toContain('Page 1 of 2. For more, call again with page 2.')
  expect(texts.map((text) => text.split('\n\n')[1]).join('')).toBe(lines)
  expect(requests).toHaveLength(1)
})

test('checks each redirect again, and opens a private address only where a rule names it', async () => {
  const inner = await serve({ '/': { body: 'inside' } })
  const named = `http://localhost:${inner.port}/`
  const { url } = await serve({ '/': { status: 302, headers: { location: named } } })
  const first = 'WebFetch(domain:127.0.0.1)'
  expect(await fetched([url])).toEqual([expect.stringContaining(`call WebFetch with ${named}`)])
  expect(await fetched([url], [first], ['WebFetch(domain:localhost)'])).toEqual([
    expect.stringContaining('a permission rule denies'),
  ])
  expect(await fetched([url, named], [first, 'WebFetch(domain:*)', 'WebFetch'])).toEqual(
    Array(2).fill(expect.stringContaining('the rule WebFetch(domain:localhost)')),
  )
  expect(inner.requests).toEqual([])
  expect(await fetched([url], [first, 'WebFetch(domain:localhost)'])).toEqual([
    expect.stringContaining('inside'),
  ])
})

test('link-local addresses are refused in every spelling, before any connection', () => {
  for (const host of [
    '169.254.169.254',
    '2852039166',
    '0xa9fea9fe',
    '[::ffff:169.254.0.1]',
    '[fe80::1]',
    '[64:ff9b::a9fe:1]',
  ])
    expect(() => webAddress(`http://${host}/`), host).toThrow('link-local')
  for (const address of [
    '10.1.2.3',
    '172.20.0.1',
    '192.168.1.1',
    '::1',
    '0.0.0.0',
    'fd12::1',
    '::ffff:10.0.0.1',
  ])
    expect(() => checkAddress('a.example', address, false), address).toThrow('private network')
  for (const address of ['file:///etc/passwd', 'http://me:secret@a.example'])
    expect(() => webAddress(address)).toThrow('opened')
  expect(webAddress('a.example:8080/x').href).toBe('https://a.example:8080/x')
})

test.for([
  [
    'searxng',
    '/search',
    {
      results: [
        { title: 'A', url: 'https://a.example/', content: 'About A' },
        { url: 'https://www.b.example/' },
      ],
    },
  ],
  ['tavily', '/search', { results: [{ title: 'A', url: 'https://a.example/', content: 'About A' }] }],
  [
    'brave',
    '/res/v1/web/search',
    { web: { results: [{ title: 'A', url: 'https://a.example/', description: 'About A' }] } },
  ],
] as const)(
  'WebSearch is offered once %s is set up, and its key stays out of sight',
  async ([service, path, answer]) => {
    const key = 'search-key-0123456789'
    const { url, requests } = await serve({ [path]: json(answer) })
    const { session, model, commands, home } = await startSession({}, { permissionMode: 'plan' })
    model.script(
      done,
      { calls: [deferred('WebSearch', { query: '测试 a&b', blocked_domains: ['b.example'] })] },
      done,
    )
    await session.run()
    expect(JSON.stringify(model.requests)).not.toContain('WebSearch')

    await expect(commands['webSearch.save']({ service, address: 'my server' })).rejects.toMatchObject({
      code: 'bad-search-address',
    })
    const status = await commands['webSearch.save']({
      service,
      address: `${url.replace('http://', '')}/`,
      key,
    })
    await session.send('Search')
    expect(await session.decide('once')).toMatchObject({ rules: ['WebSearch'] })
    await session.idle()
    expect(JSON.stringify(model.requests[1])).toContain('WebSearch')
    expect(session.results()[0]?.text).toBe('A\nhttps://a.example/\nAbout A')
    expect(decodeURIComponent(requests[0]!.url) + requests[0]!.body).toContain('测试 a&b')
    expect(JSON.stringify(requests[0]!.headers)).toContain(key)
    expect(
      JSON.stringify(status) + readFileSync(`${home}/.costrict/coppice/search.json`, 'utf8'),
    ).not.toContain(key)
  },
)

test('a provider’s own search is known by its address, and its citations are read', () => {
  const cited = { title: 'A', url: 'https://a.example/' }
  const answers = {
    'https://api.openai.com/v1': {
      output: [{ type: 'web_search_call' }, { content: [{ text: 'Yes', annotations: [cited] }] }],
    },
    'https://openrouter.ai/api/v1': {
      choices: [{ message: { content: 'Yes', annotations: [{ url_citation: cited }] } }],
    },
    'https://open.bigmodel.cn/api/paas/v4': { search_result: [{ title: 'A', link: cited.url }] },
  }
  for (const [address, answer] of Object.entries(answers))
    expect(findProviderEngine(address)?.engine.findings.parse(answer).results).toMatchObject([cited])
  expect(findProviderEngine('https://api.deepseek.com/v1')).toBeNull()
})

test('the first format of search.json opens', () => {
  const sample = readFileSync(samplePath('search-v1.json'), 'utf8')
  expect(storedSearchSchema.parse(JSON.parse(sample)).chosen?.service).toBe('brave')
})
