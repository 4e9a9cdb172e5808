import path from 'node:path'
import { call, type ChatRequest, messageText, type Step } from './model-server'

export const EVERYTHING = path.resolve(
  import.meta.dirname,
  '../../node_modules/@modelcontextprotocol/server-everything/dist/index.js',
)
export const everything = { command: process.execPath, args: [EVERYTHING] }

export const one = (name: string, input: object = {}): Step => ({ calls: [call(name, input)] })
export const deferred = (name: string, input: object = {}) => one('CallTool', { name, input })
export const markdown = (fields: string, body: string) => `---\n${fields}\n---\n${body}\n`
export const textIn = (request: ChatRequest | undefined) =>
  request?.messages.map(messageText).join('\n') ?? ''

/** Settings with one command hook for each event that is given. */
export function hooks(commands: Record<string, string | object>) {
  const groupOf = (given: string | { matcher?: string }) => {
    const { matcher, ...handler } = typeof given === 'string' ? { command: given, matcher: undefined } : given
    return { matcher, hooks: [{ type: 'command', ...handler }] }
  }
  return {
    hooks: Object.fromEntries(
      Object.entries(commands).map(([event, given]) => [event, [given].flat().map(groupOf)]),
    ),
  }
}

/** For conversations that run side by side: each is known by the last line of its first message. */
export function byTask(scripts: Record<string, (Step | (() => Promise<Step>))[]>) {
  const reply = (request: ChatRequest) => {
    const steps = scripts[messageText(request.messages[1]!).split('\n').at(-1)!]!
    const step = steps[request.messages.filter(({ role }) => role === 'assistant').length]!
    return typeof step === 'function' ? step() : step
  }
  return Object.values(scripts).flatMap((steps) => steps.map(() => reply))
}
