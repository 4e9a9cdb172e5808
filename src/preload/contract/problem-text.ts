// Problems in English, for the model and the command line. The window uses its catalogues.
import { CommandError } from './errors'
import type { ExtensionProblem } from './extensions'
import type { Gap } from './journal'
import { type InstructionProblem, MAX_IMPORTS, MAX_INSTRUCTION_BYTES } from './memory'
import { MAX_IMAGE_BYTES, MAX_IMAGE_PIXELS, type ReplyWarning } from './messages'
import type { SettingsProblem } from './permissions'

const SETTINGS_PROBLEMS: Record<SettingsProblem['kind'], (detail: string) => string> = {
  unreadable: (cause) => `it cannot be read (${cause})`,
  syntax: (code) => `it is not valid JSON (${code.replace(/(?<=[a-z])(?=[A-Z])/g, ' ').toLowerCase()})`,
  value: (key) => `${key} has a wrong value`,
  rule: (text) => `${text} is not a rule of the form Tool or Tool(specifier)`,
  tool: (text) => `${text} names no tool. For a command, write a rule such as Bash(rm *)`,
  commands: (key) => `${key} has to be a list of commands, such as ["npm test"]. Fix it`,
  unsupported: (key) => `Coppice cannot obey ${key}. Remove that setting, or ask whoever set it`,
}

export function describeSettingsProblem({ file, line, kind, detail }: SettingsProblem): string {
  return `${file}${line === null ? '' : `:${line}`}: ${SETTINGS_PROBLEMS[kind](detail)}`
}

const EXTENSION_PROBLEMS: Record<ExtensionProblem['kind'], (detail: string) => string> = {
  unreadable: (cause) => `it could not be read (${cause}).`,
  syntax: (cause) => `it could not be understood (${cause}). Fix the file and save it.`,
  missing: (field) => `it has no ${field}. Add that field.`,
  value: (field) => `${field} has a value that cannot be used. Correct it.`,
  unsupported: (feature) => `Coppice does not support ${feature}, so that is left out.`,
  ignored: (field) => `Coppice does not support ${field}. The rest is in use.`,
  overridden: (file) => `it is not used, because ${file} has the same name. Rename one of them.`,
  'not-installed': (id) => `the plugin ${id} is turned on, but not installed. Install it with /plugins.`,
  'no-option': (key) => `its option ${key} is not set. Set it with /plugins.`,
  forbidden: (feature) => `the settings do not allow ${feature}.`,
  untrusted: (name) => `${name || 'it'} is not trusted yet. Trust it in the window, or pass --trust.`,
}

export function describeExtensionProblem({ file, kind, detail }: ExtensionProblem): string {
  return `${file}: ${EXTENSION_PROBLEMS[kind](detail)}`
}

/** Why an instruction file was not loaded. */
export const INSTRUCTION_PROBLEMS: Record<InstructionProblem, string> = {
  outside: 'it lies outside the project, and the user has not approved it in /memory',
  denied: 'a permission rule restricts reading it',
  credentials: 'it lies in a folder that holds credentials',
  'too-large': `it is over ${MAX_INSTRUCTION_BYTES / 1024} KB`,
  'too-deep': `it is nested too deep, or is the first past the ${MAX_IMPORTS} imports that one file may have`,
  'not-text': 'it is not a text file',
  unreadable: 'it could not be read',
}

const GAP_CAUSES: Record<Gap['reason'], string> = {
  large: 'a file that was too large to keep',
  unreadable: 'unreadable',
  'ignored-folder': 'an ignored folder of dependencies, caches or build output, or a very large one',
  repository: 'a git repository, whose history Coppice keeps apart from undo',
  'home-folder': 'in a home or root folder, only the files that a command names are recorded',
  'too-many-files': 'in a folder this large, only the files that a command names are recorded',
  'no-space': 'there was no space to record a command',
  failed: 'a command could not be recorded',
  interrupted: 'a command was interrupted before it was recorded',
}

/** Why a change was not recorded for undo. */
export function describeGap({ reason, path, detail, lost }: Gap): string {
  const loss = lost && reason !== 'repository' && 'what was removed cannot be brought back'
  return [path, GAP_CAUSES[reason], detail, loss].filter(Boolean).join(': ')
}

/** Returns `null` for an error that is not about an image. */
export function describeImageError(error: unknown): string | null {
  if (!(error instanceof CommandError)) return null
  if (error.code === 'image-unreadable')
    return `${error.detail} is damaged, or is not a PNG, JPEG, WebP or GIF image. Save it again as a PNG.`
  return error.code === 'image-too-large'
    ? `${error.detail} is over ${MAX_IMAGE_BYTES / 2 ** 20} MB or ${MAX_IMAGE_PIXELS / 1e6} megapixels. Make a smaller copy.`
    : null
}

/** The English catalogue takes these lines too. */
export const REPLY_WARNINGS: Record<ReplyWarning['kind'], string> = {
  'prompt-cut':
    'The server counted only {{detail}} tokens, fewer than were sent, so it may have cut the prompt. Give the model a larger context. For Ollama, leave the protocol on automatic.',
  'effort-refused':
    'The model does not take the reasoning effort “{{detail}}”, so it reasons at another level.',
  'images-unseen': 'This model cannot see images, so it got a note in their place.',
  'image-refused':
    'The server refused an image, so the model got a note in its place. Try a smaller one, or another model.',
  'no-cache':
    'Anthropic’s OpenAI-compatible endpoint does not cache prompts, so long sessions cost more. Claude through OpenRouter is cached.',
  'tool-refused': 'The server refused the schema of the tool {{detail}}, so the model works without it.',
  'tool-markup':
    'The model wrote a tool call as plain text twice, so nothing was run. The server’s chat template or tool parser does not fit this model: see --jinja for llama.cpp, or --tool-call-parser for vLLM.',
}
