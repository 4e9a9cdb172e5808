// Why typed text was neither sent nor run. The text stays in the message box.
import { create } from 'zustand'
import { EFFORT_NAMES, parseEffort } from '#contract/model-options'
import { isSentence, parseSlash, USER_COMMANDS, type UserCommandCall } from '#contract/user-commands'
import { request } from '../core/bridge'
import type { SessionRef } from './sessions'

export interface Hint {
  kind:
    | 'unknown'
    | 'noArgument'
    | 'oneLine'
    | 'usesDialog'
    | 'noQuestion'
    | 'noCommand'
    | 'effort'
    | 'model'
    | 'paragraphs'
  /** The command or the model that the hint is about. */
  name: string
  /** Each is a label, and the text that takes the place of the typed one. */
  choices?: [label: string, text: string][]
  /** How the user can go ahead with the text as it is. */
  anyway?: 'send' | 'run'
}

/** A hint is shown for as long as the box holds `draft`. */
export const useHint = create<(Hint & { sessionId: string; draft: string; when: 'now' | 'queue' }) | null>(
  () => null,
)

/** Stop joins what was queued with empty lines, so the later paragraphs may be messages of their own. */
export function checkShellCommand(command: string): Hint | null {
  if (!command) return { kind: 'noCommand', name: '' }
  return /\n\s*\n/.test(command) ? { kind: 'paragraphs', name: '!', anyway: 'run' } : null
}

export async function checkName({ root }: SessionRef, text: string): Promise<Hint | null> {
  const reply = await request('typed.checkName', { root, text })
  const { name = '' } = parseSlash(text) ?? {}
  if (!reply.ok || !reply.value) return null
  const choices = reply.value.map((meant): [string, string] => [
    `/${meant}`,
    text.replace(`/${name}`, () => `/${meant}`),
  ])
  return { kind: 'unknown', name, choices, anyway: 'send' }
}

/** The model must not act on "/undo the last two turns", which only Coppice can do. */
const NEVER_SENTENCES = ['undo', 'redo', 'rewind']

/** `message`: the text only starts like a command, as "/new is a route that fails" does. */
export async function checkCall(
  session: SessionRef,
  text: string,
  { name, argument, isWellFormed }: UserCommandCall,
  usesDialog: boolean,
): Promise<Hint | 'message' | null> {
  const choose = (words: readonly string[]): Hint['choices'] => words.map((one) => [one, `/${name} ${one}`])
  if (!isWellFormed || (usesDialog && argument)) {
    const [firstLine = ''] = text.trim().split('\n', 1)
    const takesText = USER_COMMANDS[name].argument !== undefined && !usesDialog
    if (isSentence(parseSlash(firstLine)?.argument ?? '') && !NEVER_SENTENCES.includes(name)) return 'message'
    if (takesText) return { kind: 'oneLine', name, anyway: 'send' }
    // Later lines may be a message of their own, which a choice would drop.
    const choices: Hint['choices'] = firstLine === text.trim() ? [[`/${name}`, `/${name}`]] : []
    return { kind: usesDialog ? 'usesDialog' : 'noArgument', name, choices, anyway: 'send' }
  }
  if (name === 'btw' && !argument) return { kind: 'noQuestion', name }
  if (['compact', 'review'].includes(name) && /^[^\n]*\n\s*\n\s*\S/.test(text.trim()))
    return { kind: 'paragraphs', name: `/${name}`, anyway: 'run' }
  if (name === 'effort' && argument && parseEffort(argument) === undefined)
    return { kind: 'effort', name: argument, choices: choose(EFFORT_NAMES) }
  if (name !== 'model' || !argument) return null
  const reply = await request('typed.checkModel', { ...session, model: argument })
  if (!reply.ok || !reply.value) return null
  const choices = reply.value.length > 0 ? choose(reply.value) : [['/model', '/model'] as [string, string]]
  return { kind: 'model', name: argument, choices, anyway: 'run' }
}
