import { type EngineCommandName, type Handlers, MAX_MESSAGE_CHARACTERS } from '#contract/commands'
import { textPart } from '#contract/messages'
import { Refusal } from '#contract/problems'
import { callDiff, callOutput } from '../review/calls'
import type { BlobStore } from '../system/blobs'
import type { Projects } from './projects'

type SessionCommandName = Extract<EngineCommandName, `${'session' | 'job' | 'restore'}.${string}`>

export function sessionCommands(projects: Projects, blobs: BlobStore): Handlers<SessionCommandName> {
  const inSession = projects.inSession.bind(projects)

  return {
    'session.list': ({ root }) => projects.sessionsOf(root).list(),
    'session.create': ({ root }) => projects.sessionsOf(root).create(),
    'session.fork': ({ root, sessionId, messageId }) => projects.sessionsOf(root).fork(sessionId, messageId),
    'session.delete': ({ root, sessionId }) => projects.sessionsOf(root).delete(sessionId),
    'session.rename': ({ title, ...at }) =>
      inSession(at, ({ recorder }) => recorder.record({ type: 'title', title })),
    'session.setModel': ({ model, ...at }) =>
      inSession(at, ({ recorder }) => recorder.record({ type: 'model', model })),
    'session.setEffort': ({ effort, ...at }) =>
      inSession(at, ({ recorder }) => recorder.record({ type: 'effort', effort })),

    'session.subscribe': (at) =>
      inSession(at, async (session) => {
        // A session that cannot be written, on a full disk say, can still be read. Sending reports why.
        if (session.recorder.log.isSaved) await session.recorder.tryClaim().catch(() => false)
        return session.watch()
      }),
    'session.unsubscribe': (at) => inSession(at, (session) => session.unwatch()),

    'session.send': ({ text, images = [], when, ...at }) => {
      if (text.length > MAX_MESSAGE_CHARACTERS)
        throw new Refusal('message-too-long', `${MAX_MESSAGE_CHARACTERS}`)
      return inSession(at, ({ runner }) => runner.send([textPart(text), ...images], when))
    },
    'session.stop': (at) => inSession(at, ({ runner }) => runner.stop()),
    'session.continue': (at) => inSession(at, ({ runner }) => runner.continue()),
    'session.unqueue': ({ messageId, ...at }) => inSession(at, ({ runner }) => runner.unqueue(messageId)),
    'session.answer': ({ questionId, answer, ...at }) =>
      inSession(at, ({ questions }) => questions.answer(questionId, answer)),

    'session.callOutput': ({ callId, ...at }) => inSession(at, ({ path }) => callOutput(path, callId)),
    'session.diff': (at) => inSession(at, ({ path }) => callDiff(path, blobs, at)),

    'restore.preview': ({ target, ...at }) => inSession(at, ({ undo }) => undo.preview(target)),
    'restore.diff': ({ target, item, ...at }) => inSession(at, ({ undo }) => undo.diff(target, item)),
    'restore.apply': ({ root, sessionId, ...choice }) =>
      inSession({ root, sessionId }, (session) => session.restore((undo) => undo.apply(choice))),
    'restore.finish': (at) => inSession(at, (session) => session.restore((undo) => undo.finish())),

    'job.output': ({ jobId, ...at }) => inSession(at, ({ jobs }) => jobs.latestOutput(jobId)),
    'job.stop': ({ jobId, ...at }) => inSession(at, ({ jobs }) => jobs.stop(jobId)),
  }
}
