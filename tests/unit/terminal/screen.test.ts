import { expect, test, vi } from 'vitest'
import { Screen } from '../../../src/main/terminal/host/screen'

test('each view gets the output once, and the slowest view holds the program back', async () => {
  const shown: Record<string, string> = {}
  const onBehind = vi.fn()
  const screen = new Screen({
    onOutput: (view, data) => (shown[view] = (shown[view] ?? '') + data),
    onReply: () => {},
    onBehind,
  })
  screen.show('first')
  screen.write('early ')
  await vi.waitUntil(() => shown.first?.includes('early'), 30_000)
  screen.show('second')
  screen.write(`${'.'.repeat(140_000)}late`)
  await vi.waitUntil(() => shown.second?.includes('late'), 30_000)
  for (const text of Object.values(shown)) expect(text.match(/early|late/g)).toEqual(['early', 'late'])

  screen.acknowledge('first', shown.first!.length)
  expect(onBehind).toHaveBeenLastCalledWith(true)
  screen.hide('second')
  expect(onBehind).toHaveBeenLastCalledWith(false)
})
