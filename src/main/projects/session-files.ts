import path from 'node:path'
import type { CommandInput, CommandOutput } from '#contract/commands'
import type { Entry } from '#contract/entries'
import { CommandError } from '#contract/errors'
import { chosenModel } from '../history/queries'
import { hiddenFromSearch } from '../permissions/rules/path-rules'
import { locateFile, reachableTarget, readContent } from '../review/browsing'
import type { Changes } from '../review/changes'
import { planRevert, saveText } from '../review/writes'
import { type Encodings, findEncoding } from '../workspace/text/text'
import type { Project } from './project'
import type { Services } from './services'
import type { Session } from '../sessions/session'

export function parseEncoding(written: string): string {
  const name = findEncoding(written)
  if (!name) throw new CommandError('bad-request', `${written} is not a known encoding`)
  return name
}

/** A project's files as the Changes and Files panels of one session show them. */
export class SessionFiles {
  constructor(
    private readonly project: Project,
    private readonly session: Session,
  ) {}

  openChanges(): Changes {
    return this.project.review.openChanges(this.session.id, this.#entries, (file) =>
      this.session.encodings(file),
    )
  }

  async revertHunk(at: CommandInput<'changes.revertHunk'>): Promise<CommandOutput<'changes.revertHunk'>> {
    const changes = this.openChanges()
    const versions = await changes.versions(at)
    const { bytes, loss } = await planRevert(versions, await changes.revisions(at), at)
    if (loss && !at.confirmed) return loss
    const mode = versions.before.kind === 'file' ? versions.before.mode : undefined
    await this.session.undo.revertPart(versions.file, at.afterHash, bytes, mode)
    return null
  }

  async suggestMessage(
    paths: string[],
    models: Services['models'],
  ): Promise<CommandOutput<'commit.suggest'>> {
    const isHidden = hiddenFromSearch((await this.session.permissions.access()).policy)
    return this.project.review.suggest(this.openChanges(), paths, {
      openModel: async () => this.session.model.bill(await models.openSmall(chosenModel(this.session.path))),
      isHidden: (file) => isHidden(path.join(this.project.root, file)),
    })
  }

  async review(
    request: CommandInput<'review.run'>,
    secrets: Services['secrets'],
  ): Promise<CommandOutput<'review.run'>> {
    const isHidden = hiddenFromSearch((await this.session.permissions.access()).policy)
    return this.session.review.run(
      {
        root: this.project.root,
        changes: this.openChanges(),
        locate: (written) => this.locate(written),
        read: (shown) => this.read(shown, undefined),
        isHidden,
        conceal: (text) => secrets.conceal(text),
      },
      request,
    )
  }

  read(shown: string, encoding: string | undefined): Promise<CommandOutput<'files.read'>> {
    return readContent(this.project.root, this.#entries, shown, (file) => this.#encodings(file, encoding))
  }

  locate(shown: string): Promise<string | null> {
    return locateFile(this.project.root, this.#entries, shown)
  }

  /** The real path of a file that the panels may open. */
  resolve(shown: string): Promise<string> {
    return reachableTarget(this.project.root, this.#entries, shown)
  }

  async save({ path: shown, text, baseHash, encoding }: CommandInput<'files.save'>): Promise<string> {
    const { root, tracker } = this.project
    const file = await this.resolve(shown)
    const save = (): Promise<string> =>
      tracker.writing([file], () => saveText(root, file, text, baseHash, this.#encodings(file, encoding)))
    return this.project.changeSettings((files) => files.savedByUser(file, save))
  }

  get #entries(): readonly Entry[] {
    return this.session.recorder.log.entries
  }

  #encodings(file: string, chosen: string | undefined): Encodings {
    return { ...this.session.encodings(file), chosen: chosen === undefined ? chosen : parseEncoding(chosen) }
  }
}
