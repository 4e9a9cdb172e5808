import { readFile, realpath } from 'node:fs/promises'
import { createRequire } from 'node:module'
import path from 'node:path'
import type { LanguageServerSettings } from '../../settings/settings'
import { isInside } from '../../system/fs/paths'
import { resolveExisting } from '../../system/fs/probe'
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

const NATIVE_TYPESCRIPT = {
  name: 'TypeScript',
  command: 'tsc',
  args: ['--lsp', '--stdio'],
  extensionToLanguage: SCRIPTS,
}
/** Before version 7, TypeScript has no language server. Coppice brings one that drives the project's `tsserver`. */
const OLDER_TYPESCRIPT = { name: 'TypeScript', command: 'tsserver', extensionToLanguage: SCRIPTS }

/** The languages that are named where no server is installed, with their files' endings and the usual program. */
export const LANGUAGES: (readonly [language: string, endings: string, wanted: string])[] = [
  ['TypeScript', 'ts mts cts tsx', 'typescript'],
  ['JavaScript', 'js mjs cjs jsx', 'typescript'],
  ['Python', 'py pyi', 'pyright'],
  ['Go', 'go', 'gopls'],
  ['Rust', 'rs', 'rust-analyzer'],
  ['C, C++', 'c h hh hpp cc cpp cxx', 'clangd'],
  ['Java', 'java', 'jdtls'],
  ['Kotlin', 'kt', 'kotlin-lsp'],
  ['C#', 'cs', 'csharp-ls'],
  ['Swift', 'swift', 'sourcekit-lsp'],
  ['PHP', 'php', 'intelephense'],
  ['Ruby', 'rb', 'ruby-lsp'],
  ['Lua', 'lua', 'lua-language-server'],
  ['Dart', 'dart', 'dart language-server'],
  ['Scala', 'scala', 'metals'],
  ['Elixir', 'ex exs', 'elixir-ls'],
  ['Zig', 'zig', 'zls'],
  ['Vue', 'vue', 'vue-language-server'],
  ['Svelte', 'svelte', 'svelteserver'],
]

/** The first that is installed serves a file. */
export const KNOWN_SERVERS: LanguageServerSettings[] = [
  NATIVE_TYPESCRIPT,
  OLDER_TYPESCRIPT,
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

/** The package of a `tsc`, with its major version. On Windows the program is a script beside the package. */
async function findTypeScript(
  program: string | null,
  folder: string,
): Promise<{ home: string; major: number } | null> {
  const parents = (one: string): string[] =>
    one === path.dirname(one) ? [one] : [one, ...parents(path.dirname(one))]
  const homes = [
    // Node's own order, which also finds the package of a monorepo above the open folder.
    ...parents(folder).map((parent) => path.join(parent, 'node_modules/typescript')),
    ...(program
      ? [path.join(await realpath(program), '../..'), path.join(program, '../node_modules/typescript')]
      : []),
  ]
  for (const home of homes) {
    const manifest = await readFile(path.join(home, 'package.json'), 'utf8').catch(() => '')
    const major = /"version"\s*:\s*"(\d+)/.exec(manifest)?.[1]
    if (major) return { home, major: Number(major) }
  }
  return null
}

/** Runs on Coppice's own runtime, so it needs no `node` on the PATH. */
async function withBundledServer(typescript: string): Promise<LanguageServerSettings | null> {
  const tsserver = await resolveExisting(path.join(typescript, 'lib/tsserver.js'))
  if (!tsserver) return null
  return {
    ...OLDER_TYPESCRIPT,
    command: process.execPath,
    args: [createRequire(import.meta.url).resolve('typescript-language-server/lib/cli.mjs'), '--stdio'],
    env: { ELECTRON_RUN_AS_NODE: '1' },
    initializationOptions: {
      disableAutomaticTypingAcquisition: true,
      tsserver: { path: tsserver.path, useSyntaxServer: 'never' },
    },
  }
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
  const isTypeScript = server === NATIVE_TYPESCRIPT || server === OLDER_TYPESCRIPT
  const name = isTypeScript ? NATIVE_TYPESCRIPT.command : server.command
  const command = await findProgram(name, environment, root, programFolders(folder, root))
  if (isTypeScript) {
    const found = await findTypeScript(command, folder)
    if (!found) return null
    if (server === OLDER_TYPESCRIPT) return withBundledServer(found.home)
    // An older `tsc` would take `--lsp` for a mistake.
    if (found.major < FIRST_NATIVE_TYPESCRIPT) return null
    const isOwn = command !== null && isInside(root, command)
    const beside = isOwn
      ? command
      : await findProgram(name, environment, root, [path.join(found.home, '../.bin')])
    return beside ? { ...server, command: beside } : null
  }
  return command ? { ...server, command } : null
}
