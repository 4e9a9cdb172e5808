import v8 from 'node:v8'
import grammarFile from '@vscode/tree-sitter-wasm/wasm/tree-sitter-bash.wasm?asset'
import type { Parser } from 'web-tree-sitter'
import runtimeFile from 'web-tree-sitter/web-tree-sitter.wasm?asset'

let loading: Promise<Parser> | undefined

async function load(): Promise<Parser> {
  // V8 would optimise the grammar's huge lexer in the background, and the process could not exit for over a second.
  v8.setFlagsFromString('--liftoff-only')
  const { Language, Parser } = await import('web-tree-sitter')
  await Parser.init({ locateFile: () => runtimeFile })
  const parser = new Parser().setLanguage(await Language.load(grammarFile))
  // Functions are compiled on their first call.
  parser.parse('a -b && c')?.delete()
  return parser
}

export function bashParser(): Promise<Parser> {
  loading ??= load().catch((error: unknown) => {
    loading = undefined
    throw error
  })
  return loading
}

/** Starts loading the grammar. A failure shows later, as a line that is not understood. */
export function prepareParser(): void {
  bashParser().catch(() => undefined)
}
