import path from 'node:path'
import { z } from 'zod'
import type { FolderEntry, WorkspaceFiles } from '../workspace/files/files'
import { fitting, prepareRead, requireFolder, withNotes } from './shared/file-messages'
import type { Tool } from './pipeline/tool'

const MAX_ENTRIES = 500

const input = z.object({ path: z.string().optional() })

export const lsTool: Tool<z.infer<typeof input>> = {
  name: 'LS',
  description: `Lists one folder (default: the project), with hidden and ignored entries. Folders end in /. To look deeper, use Glob.`,
  input,
  readOnly: true,
  editedPaths: () => [],
  prepare: ({ path: spelled = '.' }, { workspace }) =>
    prepareRead(spelled, workspace, async (folder, { isHidden }) => {
      const { files } = workspace
      await requireFolder(workspace, folder)
      const all = await files.list(folder)
      const entries = all.filter(({ name, kind }) => !isHidden(name, kind === 'folder')).sort(foldersFirst)
      const shown = entries.slice(0, MAX_ENTRIES).map((entry) => describe(entry, folder, files))
      const lines = fitting(await Promise.all(shown))

      const notes = all.length === 0 ? ['The folder is empty.'] : []
      if (entries.length < all.length) notes.push('Entries that a permission rule covers are left out.')
      if (lines.length < entries.length) {
        notes.push(`The first ${lines.length} of ${entries.length} entries. Find others with Glob.`)
      }
      return { content: withNotes(lines, notes), details: { kind: 'matches', count: entries.length } }
    }),
}

function foldersFirst(a: FolderEntry, b: FolderEntry): number {
  return Number(b.kind === 'folder') - Number(a.kind === 'folder') || (a.name < b.name ? -1 : 1)
}

async function describe({ name, kind }: FolderEntry, folder: string, files: WorkspaceFiles): Promise<string> {
  if (kind === 'link') return `${name} -> ${await files.linkTarget(path.join(folder, name)).catch(() => '?')}`
  if (kind === 'special') return `${name} (not a regular file)`
  return kind === 'folder' ? `${name}/` : name
}
