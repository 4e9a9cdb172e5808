import { appendFileSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import path from 'node:path'
import { expect, test } from 'vitest'
import { formatSpending } from '#contract/cost'
import { parseReviewArgument } from '#contract/code-review'
import { formatCosts } from '../../../src/main/cli/cost'
import { applyPrices, lookUp, mergePrices } from '../../../src/main/models/catalogue/prices'
import { readListedFacts } from '../../../src/main/models/catalogue/server-facts'
import { makeWorld, startEngine } from '../../support/engine'
import { scratchFolder } from '../../support/folder'
import { call } from '../../support/model-server'
import { chunk } from '../../support/remote-model'
import { commitAll } from '../../support/repository'
import { samplePath } from '../../support/samples'
import { done, settingsFile, write } from '../../support/steps'
import { storeSession } from '../../support/stored-sessions'

/** An input token costs a dollar, so the cost has to equal the server's own count. */
async function start(files: Record<string, string> = {}, options: Parameters<typeof startEngine>[1] = {}) {
  const world = await makeWorld({ 'a.txt': 'a', ...files })
  commitAll(world.root)
  const started = await startEngine(world, options)
  const { commands } = started
  await commands['model.save']({
    baseUrl: world.model.url,
    model: 'test-model',
    options: { overrides: { 'test-model': { inputPrice: 1e6, outputPrice: 0 } } },
  })
  const session = await started.open()
  return {
    ...world,
    ...started,
    session,
    view: (at = session.at) => commands['cost.view'](at),
    billed: () => world.model.bills.reduce((sum, { input }) => sum + input, 0),
    usageFile: (id = session.at.sessionId) => path.join(world.home, '.costrict/coppice/usage', `${id}.jsonl`),
  }
}

test('every kind of request is counted once, also after a rewind', async () => {
  const hooks = { UserPromptSubmit: [{ hooks: [{ type: 'prompt', prompt: 'Is this polite?' }] }] }
  const { model, session, commands, view, billed } = await start(settingsFile({ hooks }), {
    permissionMode: 'auto',
  })
  const polite = { text: '{"ok": true}' }
  const allow = { text: '{"decision": "allow"}' }
  model.script(
    polite,
    { calls: [call('Agent', { description: 'Look', prompt: 'Look around' })] },
    allow,
    done,
  )
  model.script(write('b.txt'), done)
  expect(await session.run()).toMatchObject({ outcome: 'done' })
  expect(session.entries('approval')).toMatchObject([{ by: 'auto' }])
  model.script({ text: 'Add b' }, { calls: [call('ReportFindings', { findings: [] })] }, done, {
    text: 'A summary.',
  })
  await commands['commit.suggest']({ ...session.at, paths: ['b.txt'] })
  await commands['review.run']({ ...session.at, ...parseReviewArgument('') })
  await commands['context.compact']({ ...session.at, focus: '' })
  model.script(polite, done)
  await session.run('And more')
  const target = { kind: 'message', message: session.entries('user').at(-1)!.id } as const
  await commands['restore.apply']({ ...session.at, target, items: [], overwrite: [], conversation: true })

  const costs = await view()
  expect(costs.session.total).toMatchObject({ requests: 12, unpriced: 0, usage: { cost: billed() } })
  expect(costs.project).toEqual(costs.session)
  expect(costs.today).toEqual(costs.session)
})

test('a fork pays only for itself, a worktree counts in its project, and a deleted session still counts', async () => {
  const { model, session, commands, open, view, billed } = await start()
  model.script(done, done, done, done)
  await session.run()
  const fork = await open((await commands['session.fork'](session.at)).id)
  expect((await view(fork.at)).session.models).toEqual([])
  await fork.run()
  await commands['worktree.start']({ ...session.at, text: 'Go', models: [null] })
  await expect.poll(async () => (await view()).project.total.requests, { timeout: 30_000 }).toBe(3)
  const inProject = billed()
  const other = await commands['project.open']({ path: scratchFolder(), options: { trust: true } })
  await (await open(undefined, other.root)).run()
  await commands['session.delete'](session.at)

  const costs = await view(fork.at)
  expect(costs.session.total.usage.cost).toBe(model.bills[1]!.input)
  expect(costs.project.total.usage.cost).toBe(inProject)
  expect(costs.today.total.usage.cost).toBe(billed())
})

test('the day starts at local midnight, and a torn line loses nothing else', async () => {
  const { model, session, view, usageFile } = await start()
  model.script(done, done)
  await session.run()
  const lastNight = new Date().setHours(0, 0, 0, 0) - 1
  writeFileSync(usageFile(), readFileSync(usageFile(), 'utf8').replace(/"at":\d+/, `"at":${lastNight}`))
  appendFileSync(usageFile(), '\n{"at":17')
  await session.run()
  expect(await view()).toMatchObject({
    project: { total: { requests: 2 } },
    today: { total: { requests: 1 } },
  })
})

test('a version 1 usage file opens whole', async () => {
  const { model, session, view, usageFile } = await start()
  model.script(done)
  await session.run()
  writeFileSync(usageFile(), readFileSync(samplePath('usage-v1.jsonl')))
  expect((await view()).session.models).toMatchObject([
    {
      model: 'claude-sonnet-4-6',
      usage: { input: 4000, output: 100, cached: 3000, written: 900, cost: 0.006 },
    },
  ])
})

test('sessions from before the usage files count from their logs, once', async () => {
  const { home, root, model, session, commands, open, view, usageFile, billed } = await start()
  storeSession(home, root, 'Earlier', 8)
  model.script(done, done, done)
  await session.run()
  const fork = await open((await commands['session.fork'](session.at)).id)
  await fork.run()
  for (const { at } of [session, fork]) rmSync(usageFile(at.sessionId))
  await session.run()

  for (const costs of [await view(), await view()]) {
    expect(costs.session.total.requests).toBe(2)
    expect(costs.project.total).toMatchObject({ requests: 7, unpriced: 4, usage: { cost: billed() } })
  }
})

test('an unknown price and an estimated count are said, and never shown as nothing', async () => {
  const { model, session, commands, view } = await start()
  model.script({ chunks: [chunk({ content: 'Hi' }, 'stop')] }, done)
  await session.run()
  await commands['session.setModel']({ ...session.at, model: 'other' })
  await session.run()

  const text = formatCosts(await view())
  expect(text).toMatch(/^ {2}test-model +1 +~[\d,]+ +0 +0 +~\d+ +~\$\d+\.00$/m)
  expect(text).toMatch(/^ {2}other +1 +[\d,]+ +0 +0 +\d+ +Price unknown$/m)
  expect(text).toMatch(/^ {2}Total +2 .* ~\$\d+\.00\+$/m)
  expect(text).toMatch(/without a price[^]*marks an estimate/)
  const usage = { input: 1, output: 1, cached: 0 }
  expect(formatSpending({ usage: { ...usage, cost: 0.00001 }, requests: 1, unpriced: 0 })).toBe('<$0.0001')
  expect(formatSpending({ usage: { ...usage, cost: 0 }, requests: 2, unpriced: 1 })).toBeNull()
})

test('a command of the user’s own that is called cost keeps its name', async () => {
  const { commands, root } = await start({ '.claude/commands/cost.md': 'Estimate the hosting cost.' })
  expect((await commands['skills.list']({ root })).items).toContainEqual(
    expect.objectContaining({ replaces: 'cost' }),
  )
})

test('cache writes are priced by the catalogue, the server’s list and the user', async () => {
  const usage = { input: 100_000, cached: 50_000, written: 40_000, output: 0 }
  const catalogue = await lookUp('https://api.anthropic.com/v1', 'claude-sonnet-4-5')
  expect(catalogue!.computeCost(usage)).toBeCloseTo(0.01 * 3 + 0.05 * 0.3 + 0.04 * 3.75, 6)

  const pricing = { prompt: 2, completion: 1, input_cache_read: 1, input_cache_write: 4 }
  const listed = readListedFacts([{ id: 'one', pricing }], 'one')
  expect(applyPrices(mergePrices({}, listed), usage)).toBeCloseTo(0.02 + 0.05 + 0.16, 6)
  expect(applyPrices(mergePrices({ writtenPrice: 0 }, listed), usage)).toBeCloseTo(0.02 + 0.05, 6)
  expect(applyPrices(mergePrices({ inputPrice: 4 }, listed), usage)).toBeCloseTo(0.04 + 0.2 + 0.2, 6)
})
