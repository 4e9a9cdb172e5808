// The commands behind what is typed into the message box, other than a message.
import { parseReviewArgument } from '#contract/code-review'
import type { CommandInput } from '#contract/commands'
import { CommandError } from '#contract/errors'
import { messageParts } from '#contract/messages'
import { parseEffort } from '#contract/model-options'
import { chooseModel, formatModelRef, isAlias, parseModelRef } from '#contract/model-refs'
import {
  findSimilar,
  findUserCommand,
  isSentence,
  parseCommandLike,
  parseShellCommand,
  parseUserCommand,
  startsWithVerb,
  unquote,
  USER_COMMAND_NAMES,
} from '#contract/user-commands'
import { HELP_SKILL } from '../../extensions/skills/manual'
import { findSkill } from '../../extensions/skills/skill'
import { chosenModel } from '../../history/queries'
import { SessionFiles } from '../../projects/session-files'
import type { QueuedCommand } from '../../sessions/runner'
import type { Session } from '../../sessions/session'
import { waitFor } from '../../system/waiting'
import type { DomainHandlers, EngineParts } from './parts'

/** A provider that takes longer to list its models does not hold up the choice of one. */
const MODEL_LIST_MS = 3000
/** A server's list may have an id only with its date or its default tag. */
const ID_SUFFIX = /(-\d{8}|-\d{4}-\d\d-\d\d|[-:]latest)$/

/** What a queued command does when its turn has come. */
function prepareQueued(
  { projects, services }: EngineParts,
  session: Session,
  { root, text, images, goal = {} }: CommandInput<'typed.queue'>,
): QueuedCommand {
  const shellCommand = parseShellCommand(text)
  if (shellCommand) {
    return {
      async run(signal) {
        const stopping = new AbortController()
        // A new message only ends the wait, as for a command of the agent's.
        signal.addEventListener('abort', () => signal.reason === 'stop' && stopping.abort())
        const running = session.userShell.run(shellCommand, stopping)
        if ((await waitFor(running, null, signal)) === 'done') await running
      },
    }
  }
  const call = parseUserCommand(text)
  if (!call?.isWellFormed) throw new CommandError('bad-request', 'only a command can be queued this way')
  const { name, argument } = call
  const effort = parseEffort(argument)

  if (name === 'compact') return { run: (signal) => session.context.summarise(argument, signal) }
  if (name === 'model' && argument) return { run: () => session.model.choose(argument) }
  if (name === 'effort' && effort !== undefined)
    return { run: () => session.recorder.record({ type: 'effort', effort }) }
  if (name === 'rename' && argument)
    return { run: () => session.recorder.record({ type: 'title', title: argument.slice(0, 200) }) }
  if (name === 'add-dir' && argument)
    return { run: () => session.permissions.addFolder('session', unquote(argument)) }
  if (name === 'plan') {
    const run = (): Promise<void> => session.permissions.setMode('plan')
    if (!argument) return { run }
    return { open: () => run().then(() => ({ kind: 'message', parts: messageParts(argument, images) })) }
  }
  if (name === 'goal' && !['accept', 'cancel'].includes(argument)) {
    const parts = messageParts(argument, images)
    return { open: async () => ({ kind: 'message', parts, goal: await session.goals.prepare(goal) }) }
  }
  if (name === 'review') {
    const request = { root, sessionId: session.id, ...parseReviewArgument(argument) }
    return {
      async run(signal) {
        const reviewing = new SessionFiles(projects.getTrusted(root), session).review(
          request,
          services.secrets,
        )
        if ((await waitFor(reviewing, null, signal)) === 'done') await reviewing
        else if (signal.reason === 'stop') await session.review.stop()
      },
    }
  }
  return 'in-window'
}

export function typedCommands(
  parts: EngineParts,
): DomainHandlers<'shell' | 'sideQuestion' | 'typed' | 'paste'> {
  const { projects, services } = parts
  const { blobs, models } = services
  const inSession = projects.inSession.bind(projects)
  return {
    'shell.run': (at) => inSession(at, ({ userShell }) => userShell.run(at.command)),
    'shell.stop': (at) => inSession(at, ({ userShell }) => userShell.stop(at.callId)),

    'sideQuestion.ask': (at) => inSession(at, ({ sideQuestions }) => sideQuestions.ask(at.question)),
    'sideQuestion.stop': (at) => inSession(at, ({ sideQuestions }) => sideQuestions.stop()),
    'sideQuestion.dismiss': (at) => inSession(at, ({ sideQuestions }) => sideQuestions.dismiss()),

    'typed.queue': (at) =>
      inSession(at, (session) =>
        session.runner.queueCommand(messageParts(at.text, at.images), prepareQueued(parts, session, at)),
      ),
    async 'typed.checkName'({ root, text }) {
      const typed = parseCommandLike(text)
      // A server may still be connecting, and its prompts are not known until then.
      if (!typed || findUserCommand(typed.name) || typed.name.startsWith('mcp__')) return null
      if (startsWithVerb(typed.argument)) return null
      const skills = (await projects.get(root).extensions.current()).skills.filter((one) => one.isForUser)
      if (findSkill(skills, typed.name) || typed.name === HELP_SKILL.name) return null
      const names = [...USER_COMMAND_NAMES, ...skills.map(({ name }) => name), HELP_SKILL.name]
      const similar = findSimilar(typed.name, names, !isSentence(typed.argument))
      return similar.length === 0 && isSentence(typed.argument) ? null : similar
    },
    async 'typed.checkModel'({ model: ref, ...at }) {
      const choice = await inSession(at, ({ path }) => chooseModel(chosenModel(path), ref))
      const { provider, model } = await models.find(choice)
      if (!provider || isAlias(choice.model)) return null
      const listing = Promise.all([models.listBeside(choice), models.offer(provider.name)])
      if ((await waitFor(listing, MODEL_LIST_MS)) !== 'done') return null
      const [listed, { models: offered }] = await listing
      const isOffered = offered.some((id) => id.replace(ID_SUFFIX, '') === model.replace(ID_SUFFIX, ''))
      if (listed.length === 0 || isOffered) return null
      const named = parseModelRef(ref).provider
      return findSimilar(model, offered, true).map((id) => (named ? formatModelRef(named, id) : id))
    },

    'paste.add': ({ text }) => blobs.putPermanent(Buffer.from(text)),
    'paste.read': async ({ blob }) => (await blobs.get(blob))?.toString() ?? null,
  }
}
