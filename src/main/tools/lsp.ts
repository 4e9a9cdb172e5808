import { z } from 'zod'
import { operationSchema, runQuery } from '../extensions/language-servers/queries'
import { shownPath } from '../system/fs/paths'
import { waitFor } from '../system/waiting'
import type { EditCheckOptions } from './pipeline/edit-check'
import { requireExisting, requireFile } from './shared/file-messages'
import type { Tool } from './pipeline/tool'

const input = z.object({
  operation: operationSchema,
  filePath: z.string().min(1),
  line: z.number().int().min(1).optional(),
  character: z.number().int().min(1).optional(),
  query: z.string().optional(),
})

export function lspTool({ root, servers, start }: EditCheckOptions): Tool<z.infer<typeof input>> {
  return {
    name: 'LSP',
    description: `Asks a language server for a definition, references, a type (hover), symbols or callers. More exact than Grep. line and character count from 1. workspaceSymbol takes a query, and any file of the language.`,
    input,
    readOnly: true,
    deferred: true,
    async prepare(
      { operation, filePath, line = 1, character = 1, query = '' },
      { workspace, signal, encodings },
    ) {
      const file = await workspace.files.resolve(filePath)
      const name = shownPath(root, file)
      return {
        effects: [{ kind: 'read', path: file, link: workspace.files.spelling(filePath) }],
        async run({ isHidden }) {
          requireFile(name, await requireExisting(workspace, file))
          const server = await servers.serverFor(file)
          if (!server)
            throw new Error(
              `No language server serves ${name}: none is installed, or its folder is not a trusted project. Use Grep.`,
            )
          const request = { operation, file, line, character, query }
          const asking = server.withOpenFile(file, start, (connection) =>
            runQuery(connection, request, root, isHidden, encodings(file).project),
          )
          await waitFor(asking, null, signal)
          signal.throwIfAborted()
          const lines = await asking
          const content =
            lines.join('\n') || 'Nothing was found. Check that line and character are on a name.'
          return { content, details: { kind: 'matches', count: lines.length } }
        },
      }
    },
  }
}
