// What a message from the editor does: it starts a turn, or runs one of the user commands.
import type { AvailableCommand } from '@agentclientprotocol/sdk'
import type { EngineClient } from '#contract/engine-client'
import type { SkillView } from '#contract/extensions'
import type { Transcript } from '#contract/transcript'
import {
  isReplacedBySkill,
  parseShellCommand,
  parseUserCommand,
  unquote,
  USER_COMMAND_NAMES,
  USER_COMMANDS,
  type UserCommandCall,
  type UserCommandName,
} from '#contract/user-commands'
import { isGoalAction } from '../cli/checks'
import { UsageError } from '../cli/messages'
import { describeTextCommand, prepareCommand, requireKnownCommand } from '../cli/user-commands'
import { absolutePath } from '../system/fs/real-path'
import type { Message } from './content'
import type { Editor } from './editor'
import { forEditor } from './errors'

/** Their answers quote the user's files or a model, and so stay as they are. */
const QUOTING: UserCommandName[] = ['btw', 'diff', 'export', 'review']

function findDescription(name: UserCommandName): string | null {
  return name === 'plan' ? USER_COMMANDS.plan.description : describeTextCommand(name)
}

async function listSkills(engine: EngineClient, root: string): Promise<SkillView[]> {
  return (await engine.invoke('skills.list', { root })).items
}

/** Before the folder is trusted, its skills are not known. */
export async function listCommands(engine: EngineClient, root: string): Promise<AvailableCommand[]> {
  const { trusted } = await engine.invoke('project.status', { root })
  const skills = trusted ? (await listSkills(engine, root)).filter(({ isForUser }) => isForUser) : []
  const builtIn = USER_COMMAND_NAMES.flatMap((name) => {
    const description = findDescription(name)
    const isReplaced = skills.some(({ replaces }) => replaces === name)
    return description === null || isReplaced ? [] : { name, description, hint: USER_COMMANDS[name].argument }
  })
  return [...builtIn, ...skills.filter(({ name }) => !builtIn.some((one) => one.name === name))].map(
    ({ name, description, hint }) => ({ name, description, ...(hint && { input: { hint } }) }),
  )
}

async function showHelp(engine: EngineClient, editor: Editor): Promise<void> {
  const lines = (await listCommands(engine, editor.root)).map(
    ({ name, description, input }) => `${`/${name} ${input?.hint ?? ''}`.padEnd(23)} ${description}`,
  )
  editor.sayVerbatim([...lines, `${'!COMMAND'.padEnd(23)} Run your own command`].join('\n'))
}

/** Returns false where the text is to be sent as a message. */
async function runAsText(
  engine: EngineClient,
  editor: Editor,
  call: UserCommandCall,
  transcript: Transcript,
): Promise<boolean> {
  const { name, argument } = call
  const at = { root: editor.root, sessionId: editor.sessionId }
  if (findDescription(name) === null)
    throw new UsageError(
      `/${name} is for Coppice’s window, where this session opens too. For the list, send /help.`,
    )
  const isFile = name === 'export' && argument !== ''
  const command = prepareCommand(
    isFile ? { ...call, argument: absolutePath(editor.cwd, unquote(argument)) } : call,
    true,
  )
  if (!command) return false
  const { model } = await engine.invoke('project.describeSession', { ...at, connect: false })
  // The editor cancels through the protocol, and not with a signal.
  const { text, ok } = await command({ engine, at, model, transcript, stopOnSignals: () => {} })
  if (name === 'btw' && ok) editor.say(text)
  else editor.sayVerbatim(ok && QUOTING.includes(name) ? text : forEditor(text))
  return true
}

/** Resolves when the command has ended, or the turn has started. */
export async function submit(
  engine: EngineClient,
  editor: Editor,
  { typed, attached, images }: Message,
  transcript: Transcript,
): Promise<void> {
  const { root, sessionId } = editor
  const at = { root, sessionId }
  const send = (text: string): Promise<void> =>
    engine.invoke('session.send', { ...at, text: text + attached, images, when: 'now' })
  const isPlain = !attached && images.length === 0
  const shellCommand = isPlain && !/[\r\n]/.test(typed.trim()) && parseShellCommand(typed)
  if (shellCommand) {
    await engine.invoke('shell.run', { ...at, command: shellCommand })
    return
  }

  const call = (await isReplacedBySkill(typed, () => listSkills(engine, root)))
    ? null
    : parseUserCommand(typed)
  if (!call) return requireKnownCommand(engine, root, typed).then(() => send(typed))
  const { name, argument } = call
  if (name === 'help' && call.isWellFormed) return showHelp(engine, editor)
  if (name === 'plan') {
    await engine.invoke('permissions.setMode', { ...at, mode: 'plan' })
    return argument || !isPlain ? send(argument) : editor.say('Plan mode is on.')
  }
  if (name === 'goal' && !isGoalAction(argument))
    return argument
      ? engine.invoke('goal.start', { ...at, text: argument + attached, images })
      : engine.invoke('goal.resume', at)
  if (!(await runAsText(engine, editor, call, transcript))) await send(typed)
}
