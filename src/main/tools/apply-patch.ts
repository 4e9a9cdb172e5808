import path from 'node:path'
import { z } from 'zod'
import { patchedPaths } from '#contract/calls'
import { PATCH_TOOL } from '#contract/tools'
import { intendedPath } from '../workspace/files/intended-path'
import { isNotebookPath } from '../workspace/text/notebook'
import { applyHunks, type FilePatch, parsePatch, type PatchOutcome } from '../workspace/text/patch'
import type { Workspace } from '../workspace/workspace'
import {
  type ChangeTarget,
  type FileEdit,
  openForChange,
  proposeChanges,
  requireFreshRead,
} from './shared/file-change'
import { requireExisting } from './shared/file-messages'
import { NOTEBOOK_ADVICE } from './notebook-edit'
import { findStart } from './shared/shell-folder'
import type { Tool, ToolContext } from './pipeline/tool'
import { replaceWhole } from './write'

const MAX_QUOTED_CHARACTERS = 1000
const MAX_LISTED_PLACES = 10

const input = z.object({
  input: z.string().min(1),
  /** Set for a patch that came as a command. */
  shell: z.object({ cwd: z.string().nullish(), cd: z.string().optional() }).optional(),
})
type Input = z.infer<typeof input>

function spellFrom(folder: string, file: string): string {
  const isRelative = !path.isAbsolute(file) && !/^(?:~|\$\{?TMPDIR\}?)(?:\/|$)/.test(file)
  return folder && isRelative ? path.join(folder, file) : file
}

/** Where relative paths start: the project root, or for a command the folder that Bash would have run it in. */
async function startFolder({ shell }: Input, { root, jobs }: Workspace): Promise<string> {
  if (!shell) return ''
  const { cwd, cd } = shell
  const start = cwd || (await findStart(cd ? `cd '${cd}'` : '', root, jobs.shell)).cwd
  return cd ? spellFrom(start, cd) : start
}

export const applyPatchTool: Tool<Input> = {
  name: PATCH_TOOL,
  description: `Adds, changes, moves and deletes files: all that the patch says, or nothing. Use it wherever Edit or Write is mentioned. Encodings and line endings are kept.

\`\`\`
*** Begin Patch
*** Add File: docs/new.md
+Every line starts with a plus.
*** Update File: src/app.py
*** Move to: src/main.py
@@ def greet():
     name = ask()
-    print("Hi")
+    print("Hello", name)
*** Delete File: old.txt
*** End Patch
\`\`\`

Move to is optional. Start each hunk with \`@@\`, in the order of the file, and keep about three unchanged lines around the change. If those are not unique, put the enclosing class or function line after \`@@\`. \`*** End of File\` after a hunk ties it to the end.`,
  input,
  parameters: { type: 'object', properties: { input: { type: 'string' } }, required: ['input'] },
  unlisted: true,
  async editedPaths(request, workspace) {
    const folder = await startFolder(request, workspace)
    return patchedPaths(request.input).map((file) => spellFrom(folder, file))
  },
  async prepare(request, context) {
    const plan = new PatchPlan(await startFolder(request, context.workspace), context)
    for (const section of parsePatch(request.input)) await plan.add(section)
    const { edits, report } = plan
    if (edits.length === 0)
      throw new Error(
        'This patch would change nothing. Mark the lines to remove with - and those to add with +.',
      )
    return proposeChanges(edits, report, context)
  },
}

/** What the sections of a patch make of each file. A later section works on the result of earlier ones. */
class PatchPlan {
  readonly #files = new Map<string, FileEdit>()
  readonly #report: string[] = []

  constructor(
    private readonly folder: string,
    private readonly context: ToolContext,
  ) {}

  get edits(): FileEdit[] {
    const changed = [...this.#files.values()].filter(
      ({ target, text }) => text !== (target.current?.text ?? null),
    )
    // If either end of a move was given other content afterwards, the diff of each file says more.
    const isMove = ({ target, movedFrom }: FileEdit): boolean =>
      !target.current && this.#files.get(movedFrom?.path ?? '')?.text === null
    return changed.map((edit) => (isMove(edit) ? edit : { ...edit, movedFrom: undefined }))
  }

  get report(): string {
    return this.#report.join('\n')
  }

  async add(section: FilePatch): Promise<void> {
    const { workspace } = this.context
    if (section.kind === 'add')
      await workspace.files.preferScratch(spellFrom(this.folder, section.path), (file) =>
        this.context.seenHash(file),
      )
    const file = await this.#open(section.path)
    const { target } = file
    if (section.kind === 'add') {
      this.#report.push(`${target.current ? 'Replaced' : 'Created'} ${target.name}.`)
      // A patch that deletes the file first says that its content is not wanted.
      file.text = replaceWhole(file.text === null ? { ...target, read: 'fresh' } : target, section.content)
      return
    }
    if (file.text === null) {
      await requireExisting(workspace, target.path)
      throw new Error(`An earlier part of the patch deletes ${target.name}, so nothing was changed.`)
    }
    if (section.kind === 'delete') {
      // Deleting the file would lose someone else's changes since the last read.
      if (target.read === 'stale') requireFreshRead(target)
      await requireNoLink(target, workspace)
      file.text = null
      this.#report.push(`Deleted ${target.name}.`)
      return
    }
    const outcome = applyHunks(file.text, section.hunks)
    if (outcome.kind !== 'patched')
      throw new Error(
        `Nothing was changed in any file. Hunk ${outcome.hunk} of ${target.name} ${explain(target, outcome)}`,
      )
    file.text = outcome.text
    const destination = section.moveTo ? await this.#open(section.moveTo) : file
    if (destination === file) this.#report.push(`Updated ${target.name}.`)
    else await this.#move(file, destination)
  }

  async #move(source: FileEdit, destination: FileEdit): Promise<void> {
    const [from, to] = [source.target.name, destination.target.name]
    if (destination.text !== null)
      throw new Error(
        `${to} exists, so nothing was changed. Move ${from} to another path, or delete ${to} first.`,
      )
    await requireNoLink(source.target, this.context.workspace)
    destination.text = source.text
    destination.movedFrom = source.target.current ? source.target : source.movedFrom
    source.text = null
    this.#report.push(`Moved ${from} to ${to}.`)
  }

  async #open(written: string): Promise<FileEdit> {
    const spelled = spellFrom(this.folder, written)
    const intended = await intendedPath(spelled, this.context.workspace.files)
    const target = await openForChange(intended, this.context)
    if (intended !== spelled) this.#report.push(`${written} was taken as ${target.name}.`)
    const file = this.#files.get(target.path) ?? { target, text: target.current?.text ?? null }
    this.#files.set(target.path, file)
    return file
  }
}

/** Paths are followed through links, so deleting would remove the file that the link points to. */
async function requireNoLink({ spelled, name }: ChangeTarget, { files }: Workspace): Promise<void> {
  const folder = await files.resolve(path.dirname(files.spelling(spelled)))
  if (await files.linkTarget(path.join(folder, path.basename(spelled))).catch(() => null))
    throw new Error(
      `${spelled} is a link to ${name}, so nothing was changed. Delete or move a link with Bash.`,
    )
}

function explain(target: ChangeTarget, outcome: Exclude<PatchOutcome, { kind: 'patched' }>): string {
  switch (outcome.kind) {
    case 'applied':
      return 'seems to be already applied. Leave it out.'
    case 'out-of-order':
      return 'is not where the patch says. Put hunks in the order of the file, and check its @@ and End of File lines.'
    case 'ambiguous':
      return (
        `fits several places (lines ${outcome.lines.slice(0, MAX_LISTED_PLACES).join(', ')}). ` +
        'Add unchanged lines around it, or an @@ line with the function or class that it is in.'
      )
    case 'absent': {
      if (isNotebookPath(target.path))
        return `was not found, since a notebook is stored as JSON. ${NOTEBOOK_ADVICE}`
      const next =
        outcome.nearest && target.read === 'fresh'
          ? `Copy them from the nearest lines (→ is a tab, · a space):\n${outcome.nearest}`
          : 'Read the file and copy the lines from it.'
      return `expects these lines, which were not found:\n${outcome.wanted.slice(0, MAX_QUOTED_CHARACTERS)}\n${next}`
    }
  }
}
