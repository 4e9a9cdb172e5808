import { expect, test } from 'vitest'
import { desktopCommands, engineCommands } from '#contract/commands'

test("no engine command has the name of one of the desktop's, or an input called host, which chooses the engine", () => {
  const commands = Object.entries(engineCommands)
  expect(commands.filter(([name]) => name in desktopCommands)).toEqual([])
  expect(commands.filter(([, { input }]) => 'host' in input.shape).map(([name]) => name)).toEqual([])
})
