import { isDeepStrictEqual } from 'node:util'
import { z } from 'zod'
import { isRecord, parseJson } from '#contract/json'
import { foldName } from '#contract/tools'
import type { Invocation } from '#contract/calls'
import { shownPath } from '../../system/fs/paths'
import { intendedPath } from '../../workspace/files/intended-path'
import type { Workspace } from '../../workspace/workspace'
import { quoteForShell } from '../../system/shell/quote'
import type { ToolCatalogue } from '../catalogue'
import { convertArguments, hasRoundedNumber } from '../mcp-arguments'
import { describeTool, describeParameters, type Tool } from './tool'

type Schema = z.core.JSONSchema.BaseSchema
type Fields = Record<string, unknown>

const FILE = ['path', 'file_path', 'file', 'filename', 'absolute_path', 'target_file']
/** The names that other agents give an argument. Letter case and underscores do not matter. */
const ALIASES: Record<string, string[]> = {
  file_path: FILE,
  filePath: FILE,
  notebook_path: FILE,
  path: ['file_path', 'dir', 'directory', 'dir_path', 'folder', 'target_directory'],
  content: ['contents', 'text', 'file_text'],
  old_string: ['old_str', 'old_text'],
  new_string: ['new_str', 'new_text'],
  command: ['cmd'],
  cwd: ['workdir', 'directory', 'dir_path'],
  timeout: ['timeout_ms'],
  pattern: ['query', 'regex', 'glob_pattern'],
  glob: ['include'],
  pages: ['page'],
  input: ['patch', 'patch_text'],
}
const JSON_FILE = /\.(?:json[c5]?|ipynb|webmanifest)$/i

function realName(written: string, names: readonly string[]): string | undefined {
  // Flags such as -c and -C are different arguments.
  if (names.includes(written) || written.startsWith('-')) return written
  const isIt = (name: string): boolean => foldName(name) === foldName(written)
  return names.find(isIt) ?? names.find((name) => ALIASES[name]?.some(isIt))
}

function renameFields(given: Fields, names: readonly string[], notes: Set<string>): Fields {
  const fields = new Map<string, unknown>()
  for (const [written, value] of Object.entries(given)) {
    // Models send `null` for what they mean to leave out.
    if (value === null) continue
    const name = realName(written, names) ?? written
    if (fields.has(name) && !isDeepStrictEqual(fields.get(name), value))
      throw new Error(`This call gives ${name} twice, under two names, so it did not run. Send only ${name}.`)
    if (name !== written) notes.add(`The argument ${written} was taken as ${name}.`)
    fields.set(name, value)
  }
  return Object.fromEntries(fields)
}

const isWordList = (value: unknown): value is string[] =>
  Array.isArray(value) && value.every((word) => typeof word === 'string')

/** Codex models send a program with its arguments, which is usually a shell with a line. */
function commandLine(words: readonly string[]): string {
  const [program = '', option = '', line] = words
  if (words.length === 3 && line && /(^|\/)(ba|z)?sh$/.test(program) && /^-l?c$/.test(option)) return line
  return words.map(quoteForShell).join(' ')
}

/** The value in the type that the schema wants, where only one meaning is possible. */
function convert(name: string, value: unknown, { type }: Schema, fields: Fields): unknown {
  if (type === 'string') {
    if (name === 'command' && isWordList(value)) return commandLine(value)
    if (Number.isSafeInteger(value) && !/path$/i.test(name)) return String(value)
    const isJsonFile =
      name === 'content' && typeof fields.file_path === 'string' && JSON_FILE.test(fields.file_path)
    const isData = isJsonFile && typeof value === 'object' && !hasRoundedNumber(value)
    return isData ? `${JSON.stringify(value, null, 2)}\n` : value
  }
  if (typeof value !== 'string' || type === undefined) return value
  return parseJson(type === 'boolean' ? value.toLowerCase() : value) ?? value
}

function correctFields(given: Fields, { properties }: Schema, notes: Set<string>): Fields {
  if (!properties) return given
  const fields = renameFields(given, Object.keys(properties), notes)
  for (const [name, schema] of Object.entries(properties)) {
    if (typeof schema !== 'object' || fields[name] === undefined) continue
    const value = convert(name, fields[name], schema, fields)
    if (value !== fields[name])
      notes.add(`The argument ${name} was converted to the type ${String(schema.type)}.`)
    const { items } = schema
    fields[name] =
      Array.isArray(value) && isRecord(items)
        ? value.map((item: unknown) => (isRecord(item) ? correctFields(item, items, notes) : item))
        : value
  }
  return fields
}

/** Corrects the mistakes that have only one possible meaning, with a note on each for the model. */
export function correctArguments(tool: Tool, given: Fields): { input: Fields; notes: string[] } {
  const notes = new Set<string>()
  return { input: correctFields(given, describeParameters(tool), notes), notes: [...notes] }
}

/** Validates the input. The error says what is wrong and gives the tool's schema. */
export function parseArguments(tool: Tool, input: Fields): unknown {
  const parsed = tool.input.safeParse(input)
  if (parsed.success) return parsed.data
  throw new Error(
    `The arguments for ${tool.name} are not valid, so it did not run.\n${z.prettifyError(parsed.error)}\n` +
      `Call it again with this schema: ${JSON.stringify(describeTool(tool).parameters)}`,
  )
}

const PATH_ARGUMENTS = ['file_path', 'notebook_path', 'filePath', 'path']

/** The call as hooks and rules see it and as it runs. `notes` tell the model what was corrected. */
export async function correctCall(
  invocation: Invocation & { notes?: string[] },
  catalogue: ToolCatalogue,
  { root, files }: Workspace,
): Promise<{ tool: Tool; input: Fields; notes: string[] }> {
  const tool = catalogue.find(invocation.name)
  if (!tool) {
    const names = catalogue.names.filter((known) => !known.startsWith('mcp__'))
    throw new Error(`There is no tool named "${invocation.name}". Use one of: ${names.join(', ')}.`)
  }
  const notes = [...(invocation.notes ?? [])]
  if (tool.name !== invocation.name) notes.push(`${invocation.name} was run as ${tool.name}.`)
  if (tool.name.startsWith('mcp__')) {
    const converted = convertArguments(invocation.input, describeTool(tool).parameters)
    return { tool, input: converted.input, notes: [...notes, ...converted.notes] }
  }

  const { input, notes: corrections } = correctArguments(tool, invocation.input)
  for (const name of PATH_ARGUMENTS) {
    const spelled = input[name]
    if (typeof spelled !== 'string') continue
    const intended = await intendedPath(spelled, files)
    if (intended !== spelled) corrections.push(`${spelled} was taken as ${shownPath(root, intended)}.`)
    input[name] = intended
  }
  return { tool, input, notes: [...notes, ...corrections] }
}
