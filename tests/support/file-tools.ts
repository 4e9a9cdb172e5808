import { readFileSync } from 'node:fs'
import path from 'node:path'
import { joinText } from '#contract/messages'
import type { SeenFile } from '#contract/results'
import { BlobStore } from '../../src/main/system/storage/blobs'
import { editTool } from '../../src/main/tools/edit'
import { globTool } from '../../src/main/tools/glob'
import { grepTool } from '../../src/main/tools/grep'
import { lsTool } from '../../src/main/tools/ls'
import { readTool } from '../../src/main/tools/read'
import type { Tool, ToolContext } from '../../src/main/tools/pipeline/tool'
import { writeTool } from '../../src/main/tools/write'
import { WorkspaceFiles } from '../../src/main/workspace/files/files'
import { WorkspaceSearch } from '../../src/main/workspace/search/search'
import type { Workspace } from '../../src/main/workspace/workspace'
import { scratchFolder } from './folder'

export const unrestricted = { isHidden: () => false, variables: {} }

/** The file tools on a real folder, remembering what was read as a session does. */
export function fileTools(files: Record<string, string | Buffer> = {}, root = scratchFolder(files)) {
  const seen = new Map<string, SeenFile>()
  const settings: { encoding?: string } = {}
  const stop = new AbortController()
  const workspace = {
    root,
    files: new WorkspaceFiles(root),
    search: new WorkspaceSearch(root, async () => process.env as Record<string, string>),
    blobs: new BlobStore(scratchFolder()),
  } as Workspace
  const context: ToolContext = {
    workspace,
    signal: stop.signal,
    seenHash: (file) => seen.get(file)?.hash,
    encodings: (file) => ({ seen: seen.get(file), project: settings.encoding }),
    mayRead: async () => true,
    showOutput() {},
    askUser: async () => null,
  }

  async function prepare<Input>(tool: Tool<Input>, input: Input) {
    const prepared = await tool.prepare(tool.input.parse(input), context)
    return { ...prepared, run: (more = {}) => prepared.run({ ...unrestricted, ...more }) }
  }
  async function call<Input>(tool: Tool<Input>, input: Input) {
    const output = await (await prepare(tool, input)).run()
    if (output.seen) seen.set(output.seen.path, output.seen)
    return { ...output, text: typeof output.content === 'string' ? output.content : joinText(output.content) }
  }
  const read = async (file_path: string, more = {}) => (await call(readTool, { file_path, ...more })).text

  return {
    root,
    workspace,
    stop,
    settings,
    prepare,
    call,
    read,
    at: (name: string) => path.join(root, name),
    bytes: (name: string) => readFileSync(path.join(root, name)),
    text: (name: string) => readFileSync(path.join(root, name), 'utf8'),
    ls: async (folder?: string) => (await call(lsTool, { path: folder })).text,
    glob: async (pattern: string, folder?: string) => (await call(globTool, { pattern, path: folder })).text,
    grep: async (pattern: string, more = {}) => (await call(grepTool, { pattern, ...more })).text,
    async edit(file_path: string, old_string: string, new_string: string, replace_all = false) {
      await read(file_path)
      return call(editTool, { file_path, old_string, new_string, replace_all })
    },
    async overwrite(file_path: string, content: string) {
      await read(file_path)
      return call(writeTool, { file_path, content })
    },
  }
}
