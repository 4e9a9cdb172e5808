import path from 'node:path'
import type { Handlers } from '#contract/commands'
import type { Entry } from '#contract/entries'
import type { PanelCommandName } from '#contract/panel-commands'
import { CommandError } from '#contract/errors'
import { latest } from '../../history/queries'
import { hiddenFromSearch } from '../../permissions/rules/path-rules'
import { listFolder, locateFile, readContent } from '../../review/browsing'
import type { Changes } from '../../review/changes'
import { reachableTarget } from '../../review/reach'
import { planRevert, saveText } from '../../review/writes'
import { launchEditor } from '../../system/process/editor'
import type { Environment } from '../../system/shell/environment'
import { type Encodings, findEncoding } from '../../workspace/text/text'
import type { Project } from '../../projects/project'
import type { Projects } from '../../projects/projects'
import type { ServiceCaller } from '../client-services'
import type { SubscriptionCommandName } from '../subscriptions'
import type { Services } from '../../projects/services'
import type { Session } from '../../sessions/session'

type Address = { root: string; sessionId: string }

function entriesOf(session: Session): readonly Entry[] {
  return session.recorder.log.entries
}

function changesOf({ review }: Project, session: Session): Changes {
  return review.openChanges(session.id, entriesOf(session), (file) => session.encodings(file))
}

function knownEncoding(written: string): string {
  const name = findEncoding(written)
  if (!name) throw new CommandError('bad-request', `${written} is not a known encoding`)
  return name
}

function encodingsOf(session: Session, file: string, chosen: string | undefined): Encodings {
  return { ...session.encodings(file), chosen: chosen === undefined ? chosen : knownEncoding(chosen) }
}

/** `editorEnvironment` is the user's own, without what keeps the agent's commands from asking questions. */
export function panelCommands(
  projects: Projects,
  { models }: Services,
  editorEnvironment: () => Promise<Environment>,
  client: ServiceCaller,
): Handlers<Exclude<PanelCommandName, SubscriptionCommandName>> {
  function trusted(root: string): Project {
    if (!projects.isTrusted(root)) throw new CommandError('untrusted', root)
    return projects.sessionsOf(root).project
  }
  const inSession = async <Value>(at: Address, work: (session: Session) => Promise<Value>): Promise<Value> =>
    projects.sessionsOf(trusted(at.root).root).use(at.sessionId, work)

  return {
    'changes.list': (at) => inSession(at, (session) => changesOf(trusted(at.root), session).list(at.scope)),
    'changes.compare': (at) => inSession(at, (session) => changesOf(trusted(at.root), session).compare(at)),
    'changes.revertHunk': (at) =>
      inSession(at, async (session) => {
        const changes = changesOf(trusted(at.root), session)
        const versions = await changes.versions(at)
        const { bytes, loss } = await planRevert(versions, await changes.revisions(at), at)
        if (loss && !at.confirmed) return loss
        const mode = versions.before.kind === 'file' ? versions.before.mode : undefined
        await session.undo.revertPart(versions.file, at.afterHash, bytes, mode)
        return null
      }),

    'commit.make': ({ root, paths, message }) => trusted(root).review.commit(paths, message),
    'commit.suggest': (at) =>
      inSession(at, async (session) => {
        const isHidden = hiddenFromSearch((await session.permissions.access()).policy)
        return trusted(at.root).review.suggest(changesOf(trusted(at.root), session), at.paths, {
          openModel: () => models.openSmall(latest(session.path, 'model')?.model ?? null),
          isHidden: (file) => isHidden(path.join(at.root, file)),
        })
      }),
    'commit.stop': ({ root }) => trusted(root).review.stop(),

    'files.list': (at) => listFolder(trusted(at.root).root, at.path),
    'files.read': (at) =>
      inSession(at, (session) =>
        readContent(at.root, entriesOf(session), at.path, (file) => encodingsOf(session, file, at.encoding)),
      ),
    'files.locate': (at) => inSession(at, (session) => locateFile(at.root, entriesOf(session), at.path)),
    'files.save': (at) =>
      inSession(at, async (session) => {
        const file = await reachableTarget(at.root, entriesOf(session), at.path)
        const { project } = session
        const save = (): ReturnType<typeof saveText> =>
          project.tracker.writing([file], () =>
            saveText(at.root, file, at.text, at.baseHash, encodingsOf(session, file, at.encoding)),
          )
        return project.changeSettings((files) => files.savedByUser(file, save))
      }),
    'files.setEncoding': ({ root, encoding }) =>
      trusted(root).changeSettings((files) => files.setEncoding(knownEncoding(encoding))),
    'files.openInEditor': (at) =>
      inSession(at, async (session) => {
        const file = await reachableTarget(at.root, entriesOf(session), at.path)
        const launched = client.offers('editor')
          ? await client.call('editor.open', { file, line: at.line, root: at.root })
          : await launchEditor(file, at.line, at.root, await editorEnvironment())
        // Asking the system to open a file would run it if it is a program.
        if (!launched && client.offers('file')) await client.call('file.reveal', { file })
        return { file, launched }
      }),
  }
}
