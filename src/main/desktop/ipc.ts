import { ipcMain, type IpcMainInvokeEvent } from 'electron'
import { z } from 'zod'
import { COMMAND_CHANNEL } from '#contract/channels'
import { type CommandName, type CommandReply, commands, type Handlers } from '#contract/commands'
import { messageOf, Refusal } from '#contract/problems'
import { diskRefusalOf } from '../system/disk-refusal'
import { PAGE_URL } from './page'
import type { MainWindow } from './window'

function isCommandName(name: unknown): name is CommandName {
  return typeof name === 'string' && Object.hasOwn(commands, name)
}

function isFromPage({ senderFrame }: IpcMainInvokeEvent, window: MainWindow): boolean {
  return senderFrame === window.current?.webContents.mainFrame && senderFrame.url === PAGE_URL
}

function dispatch(handlers: Handlers<CommandName>, name: unknown, input: unknown): unknown {
  if (!isCommandName(name)) throw new Refusal('bad-request', 'unknown command')
  const parsed = commands[name].input.safeParse(input)
  if (!parsed.success) throw new Refusal('bad-request', z.prettifyError(parsed.error))
  // The table ties each name to its input, but the compiler cannot follow that through a union.
  return (handlers[name] as (checked: unknown) => unknown)(parsed.data)
}

export function refusalOf(error: unknown): Refusal {
  return (
    diskRefusalOf(error) ?? (error instanceof Refusal ? error : new Refusal('internal', messageOf(error)))
  )
}

/** Answers the window's commands, after checking who sent each one and what it holds. */
export function serveCommands(window: MainWindow, handlers: Promise<Handlers<CommandName>>): void {
  ipcMain.handle(
    COMMAND_CHANNEL,
    async (event, name: unknown, input: unknown): Promise<CommandReply<unknown> | string> => {
      try {
        if (!isFromPage(event, window)) throw new Refusal('bad-request', 'unknown sender')
        const reply = { ok: true as const, value: await dispatch(await handlers, name, input) }
        // Objects are copied one by one, twice over, on their way to the page. A transcript has thousands.
        return name === 'session.subscribe' ? JSON.stringify(reply) : reply
      } catch (error) {
        const { code, detail } = refusalOf(error)
        return { ok: false, code, detail }
      }
    },
  )
}
