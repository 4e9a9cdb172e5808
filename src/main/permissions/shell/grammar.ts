import v8 from 'node:v8'
import grammarFile from '@vscode/tree-sitter-wasm/wasm/tree-sitter-bash.wasm?asset'
import type { Parser } from 'web-tree-sitter'
import runtimeFile from 'web-tree-sitter/web-tree-sitter.wasm?asset'
import { logError } from '../../system/log'

let loading: Promise<Parser | null> | undefined

async function load(): Promise<Parser> {
  // V8 would optimise the grammar's huge lexer in the background, and the process could not exit for over a second.
  v8.setFlagsFromString('--liftoff-only')
  const { Language, Parser } = await import('web-tree-sitter')
  await Parser.init({ locateFile: () => runtimeFile })
  return new Parser().setLanguage(await Language.load(grammarFile))
}

/** `null` if the grammar cannot be loaded. Lines then count as not understood, and the next call tries again. */
export function bashParser(): Promise<Parser | null> {
  return (loading ??= load().catch((error: unknown) => {
    logError('load the shell grammar', error)
    loading = undefined
    return null
  }))
}

/** Loads the grammar before the first command needs it. */
export function prepareParser(): void {
  void bashParser()
}
