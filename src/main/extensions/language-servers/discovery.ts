import { readFile, realpath } from 'node:fs/promises'
import path from 'node:path'
import type { LanguageServerSettings } from '../../settings/settings'
import { isInside } from '../../system/fs/paths'
import { findProgram } from '../../system/process/programs'
import type { Environment } from '../../system/shell/variables'

const SCRIPTS = {
  ...Object.fromEntries(['.ts', '.mts', '.cts'].map((ending) => [ending, 'typescript'])),
  ...Object.fromEntries(['.js', '.mjs', '.cjs'].map((ending) => [ending, 'javascript'])),
  '.tsx': 'typescriptreact',
  '.jsx': 'javascriptreact',
}
const PYTHON = { '.py': 'python', '.pyi': 'python' }
const C_FAMILY = {
  '.c': 'c',
  ...Object.fromEntries(['.h', '.hh', '.hpp', '.cc', '.cpp', '.cxx'].map((ending) => [ending, 'cpp'])),
}
const OWN_PROGRAMS = ['node_modules/.bin', '.venv/bin', 'venv/bin', '.venv/Scripts', 'venv/Scripts']
const FIRST_NATIVE_TYPESCRIPT = 7

/** These servers publish diagnostics for every version of a file, even when the diagnostics are unchanged. */
export const ALWAYS_REPORTS = /pyright-langserver(\.\w+)?$/i

/** The first that is installed serves a file. */
export const KNOWN_SERVERS: LanguageServerSettings[] = [
  { name: 'TypeScript', command: 'tsc', args: ['--lsp', '--stdio'], extensionToLanguage: SCRIPTS },
  {
    name: 'typescript-language-server',
    command: 'typescript-language-server',
    args: ['--stdio'],
    extensionToLanguage: SCRIPTS,
  },
  {
    name: 'basedpyright',
    command: 'basedpyright-langserver',
    args: ['--stdio'],
    extensionToLanguage: PYTHON,
  },
  { name: 'Pyright', command: 'pyright-langserver', args: ['--stdio'], extensionToLanguage: PYTHON },
  { name: 'pylsp', command: 'pylsp', extensionToLanguage: PYTHON },
  { name: 'gopls', command: 'gopls', extensionToLanguage: { '.go': 'go' } },
  { name: 'rust-analyzer', command: 'rust-analyzer', extensionToLanguage: { '.rs': 'rust' } },
  { name: 'clangd', command: 'clangd', extensionToLanguage: C_FAMILY },
]

export function findLanguage(server: LanguageServerSettings, file: string): string | undefined {
  const name = path.basename(file).toLowerCase()
  const endings = Object.entries(server.extensionToLanguage)
  return endings.find(([ending]) => name.endsWith(ending.toLowerCase().replace(/^\.?/, '.')))?.[1]
}

/** An older `tsc` would take `--lsp` for a mistake. On Windows the program is a script beside the package. */
async function isNativeTypeScript(program: string): Promise<boolean> {
  const folder = path.dirname(program)
  const homes = [
    path.join(await realpath(program), '../..'),
    path.join(folder, '../typescript'),
    path.join(folder, 'node_modules/typescript'),
  ]
  for (const home of homes) {
    const manifest = await readFile(path.join(home, 'package.json'), 'utf8').catch(() => '')
    const major = /"version"\s*:\s*"(\d+)/.exec(manifest)?.[1]
    if (major) return Number(major) >= FIRST_NATIVE_TYPESCRIPT
  }
  return false
}

/** Where a project keeps programs of its own, from the file's folder outwards. */
function programFolders(folder: string, root: string): string[] {
  const own = OWN_PROGRAMS.map((name) => path.join(folder, name))
  return folder === root || !isInside(root, folder)
    ? own
    : [...own, ...programFolders(path.dirname(folder), root)]
}

/** The server with the full path of its program, or `null` where that is not installed. */
export async function findInstalled(
  server: LanguageServerSettings,
  environment: Environment,
  root: string,
  folder: string,
): Promise<LanguageServerSettings | null> {
  const command = await findProgram(server.command, environment, root, programFolders(folder, root))
  if (!command || (server === KNOWN_SERVERS[0] && !(await isNativeTypeScript(command)))) return null
  return { ...server, command }
}
