import { expect, test } from 'vitest'
import { MAX_IMAGE_BYTES } from '#contract/messages'
import { decode } from '../../../src/main/system/images/pixels'
import { startCoppice } from '../../support/command-line'
import { environmentOf, makeWorld, startEngine, startSession } from '../../support/engine'
import { call, type ChatRequest } from '../../support/model-server'
import { jpeg, noise, paint, png } from '../../support/pictures'
import { strictServer } from '../../support/remote-model'
import { done } from '../../support/steps'

const sentImages = (request: ChatRequest | undefined) =>
  JSON.stringify(request?.responses ?? request).match(/data:image[^"]+/g) ?? []
const dataUrl = (bytes: Buffer) => `data:image/png;base64,${bytes.toString('base64')}`

test('a picture is shrunk, turned upright and kept whole, and a bad one is refused by name', async () => {
  const { commands, engine } = await startSession()
  const add = async (bytes: Buffer) => commands['image.add']({ name: 'shot', bytes: new Uint8Array(bytes) })

  expect(await add(png(2400, 600))).toMatchObject({
    width: 2000,
    height: 500,
    original: { width: 2400, height: 600 },
  })
  const busy = await add(noise(1000, 1000))
  expect(busy.mediaType).toBe('image/jpeg')
  expect(busy.bytes).toBeLessThan(3.5 * 2 ** 20)

  const leftIsWhite = paint(64, 32, (x) => (x < 32 ? [255, 255, 255] : [0, 0, 0]))
  for (const [orientation, topIsWhite] of [
    [6, true],
    [8, false],
  ] as const) {
    const turned = decode(
      (await engine.services.blobs.get((await add(jpeg(leftIsWhite, orientation))).blob))!,
    )
    expect([turned.width, turned.height, turned.data[0]! > 200]).toEqual([32, 64, topIsWhite])
  }

  const bomb = png(1, 1)
  bomb.writeUInt32BE(60_000, 16)
  bomb.writeUInt32BE(60_000, 20)
  await expect(add(bomb)).rejects.toThrow('image-too-large: shot')
  await expect(add(Buffer.alloc(MAX_IMAGE_BYTES + 1))).rejects.toThrow('image-too-large')
  await expect(add(noise(50, 50).subarray(0, 2000))).rejects.toThrow('image-unreadable: shot')
  await expect(add(Buffer.from('hello'))).rejects.toThrow('image-unreadable')
})

test.for(['chat', 'responses'] as const)('--image and Read reach the model over %s', async (protocol) => {
  const [design, shot] = [png(8, 8), png(9, 9)]
  const world = await makeWorld({ '设计.png': design, 'shot.png': shot, 'bad.png': 'text' })
  const model = await strictServer({ demands: () => protocol })
  const run = (...args: string[]) =>
    startCoppice(['-p', ...args], { cwd: world.root, env: environmentOf({ ...world, model }) }).finished
  model.script({ calls: [call('Read', { file_path: 'shot.png' })] }, done)

  expect((await run('Like this', '--image', '设计.png')).code).toBe(0)
  expect(sentImages(model.requests.at(-1))).toEqual([dataUrl(design), dataUrl(shot)])
  if (protocol === 'chat')
    expect(await run('Hi', '--image', 'bad.png')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('bad.png is damaged'),
    })
})

test('a refused image gives way to a note, also after a restart, and the others are still sent', async () => {
  const { commands, session, model, world, engine } = await startSession()
  const [good, bad] = [png(8, 8), png(9, 9)]
  const send = async (bytes: Buffer) => {
    const image = await commands['image.add']({ name: 'shot', bytes: new Uint8Array(bytes) })
    await commands['session.send']({ ...session.at, text: '', images: [image], when: 'now' })
    return session.idle()
  }
  model.script(done, { status: 400, body: { error: { message: 'Could not process image' } } }, done, done)
  await send(good)
  expect((await send(bad)).outcome).toBe('done')
  expect(session.entries('assistant').at(-1)?.warnings).toMatchObject([{ kind: 'image-refused' }])
  await engine.close()

  await (await (await startEngine(world)).open(session.at.sessionId)).run()
  expect(sentImages(model.requests.at(-1))).toEqual([dataUrl(good)])
  expect(JSON.stringify(model.requests.at(-1))).toContain('the server refused it')
})

test('the oldest of many images go in one batch, and a model without vision is said to be so', async () => {
  const { commands, session, model } = await startSession()
  const image = await commands['image.add']({ name: 'shot', bytes: new Uint8Array(png(8, 8)) })
  const refusal = { status: 400, body: { error: { message: 'This model does not support image input' } } }
  model.script(done, done, done, refusal, done)
  for (const count of [20, 1, 1, 1]) {
    await commands['session.send']({
      ...session.at,
      text: 'See',
      images: Array(count).fill(image),
      when: 'now',
    })
    await session.idle()
  }
  expect(model.requests.map((request) => sentImages(request).length)).toEqual([20, 10, 11, 12, 0])
  expect(await commands['model.describe']({ model: null })).toMatchObject({ hasVision: false })
})
