import { PassThrough, Readable } from 'node:stream'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { connectPeer } from '../../../src/main/engine/json-rpc'

test('each request is answered with its text whole, wherever the stream is cut', async () => {
  const texts = fc.array(fc.oneof(fc.string({ unit: 'binary' }), fc.constant('支付\u2028\r\n')), {
    maxLength: 5,
  })
  const property = fc.asyncProperty(texts, fc.integer({ min: 1, max: 80 }), async (sent, size) => {
    const lines = sent.map((text, id) =>
      JSON.stringify({ jsonrpc: '2.0', id, method: 'echo', params: { text } }),
    )
    const bytes = Buffer.from(lines.join('\n'))
    const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, index) =>
      bytes.subarray(index * size, (index + 1) * size),
    )
    const output = new PassThrough({ encoding: 'utf8' })
    const peer = connectPeer(Readable.from(chunks, { objectMode: false }), output, {
      onRequest: (_method, params) => params,
      onNotification() {},
    })
    await peer.ended
    await peer.drain()
    const replies: string[] = (output.read() ?? '').split('\n').slice(0, -1)
    expect(replies.map((line) => JSON.parse(line))).toEqual(
      sent.map((text, id) => ({ jsonrpc: '2.0', id, result: { text } })),
    )
  })
  await fc.assert(property, { seed: 4, numRuns: 100 })
})
