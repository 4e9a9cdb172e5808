import { realpath } from 'node:fs/promises'
import { z } from 'zod'
import { isInside, shownPath } from '../../system/fs/paths'
import type { Connection } from './connection'
import { markupSchema, rangeSchema, readText, toFile, toUri } from './documents'

export const operationSchema = z.enum([
  'goToDefinition',
  'findReferences',
  'hover',
  'documentSymbol',
  'workspaceSymbol',
  'goToImplementation',
  'prepareCallHierarchy',
  'incomingCalls',
  'outgoingCalls',
])
type OperationName = z.infer<typeof operationSchema>

const MAX_PLACES = 100
const MAX_LINE_CHARACTERS = 200
const KINDS =
  'file module namespace package class method property field constructor enum interface function variable constant string number boolean array object key null member struct event operator type'.split(
    ' ',
  )

interface Question {
  operation: OperationName
  file: string
  /** From 1. */
  line: number
  character: number
  query: string
}

interface Place {
  file: string
  line: number
  character: number
  /** Without a label, the line's own text is shown. */
  label?: string
}

const located = z.union([
  z.object({ uri: z.string(), range: rangeSchema }),
  z
    .object({ targetUri: z.string(), targetSelectionRange: rangeSchema })
    .transform((link) => ({ uri: link.targetUri, range: link.targetSelectionRange })),
])
const symbol = z.object({
  name: z.string(),
  kind: z.number(),
  uri: z.string().optional(),
  selectionRange: rangeSchema.optional(),
  location: z.object({ uri: z.string(), range: rangeSchema.optional() }).optional(),
  children: z.unknown().optional(),
})

function parseList<Item>(schema: z.ZodType<Item>, answer: unknown): Item[] {
  return z.array(schema).parse([answer ?? []].flat())
}

function placeAt(uri: string, at: z.infer<typeof rangeSchema> | undefined, label?: string): Place {
  const { line = 0, character = 0 } = at?.start ?? {}
  return { file: toFile(uri), line: line + 1, character: character + 1, label }
}

function symbols(answer: unknown, file: string, prefix = ''): Place[] {
  return parseList(symbol, answer).flatMap(({ name, kind, uri, selectionRange, location, children }) => [
    placeAt(
      uri ?? location?.uri ?? toUri(file),
      selectionRange ?? location?.range,
      `${KINDS[kind - 1] ?? 'symbol'} ${prefix}${name}`,
    ),
    ...symbols(children, file, `${prefix}${name}.`),
  ])
}

type Operation = (connection: Connection, question: Question) => Promise<Place[] | string>

function at({ file, line, character }: Question): object {
  return { textDocument: { uri: toUri(file) }, position: { line: line - 1, character: character - 1 } }
}

function places(method: string, more = {}): Operation {
  return async (connection, question) =>
    parseList(located, await connection.request(`textDocument/${method}`, { ...at(question), ...more })).map(
      ({ uri, range }) => placeAt(uri, range),
    )
}

function calls(method: string, end: 'from' | 'to'): Operation {
  return async (connection, question) => {
    const prepared = await connection.request('textDocument/prepareCallHierarchy', at(question))
    const [item] = parseList(z.unknown(), prepared)
    if (!item) return []
    const found = parseList(z.looseObject({}), await connection.request(`callHierarchy/${method}`, { item }))
    return found.flatMap((call) => symbols(call[end], question.file))
  }
}

const OPERATIONS: Record<OperationName, Operation> = {
  goToDefinition: places('definition'),
  findReferences: places('references', { context: { includeDeclaration: true } }),
  goToImplementation: places('implementation'),
  async hover(connection, question) {
    const answer = await connection.request('textDocument/hover', at(question))
    const [found] = parseList(z.object({ contents: z.unknown() }), answer)
    return parseList(markupSchema, found?.contents).join('\n\n')
  },
  documentSymbol: async (connection, { file }) =>
    symbols(
      await connection.request('textDocument/documentSymbol', { textDocument: { uri: toUri(file) } }),
      file,
    ),
  workspaceSymbol: async (connection, { file, query }) =>
    symbols(await connection.request('workspace/symbol', { query }), file),
  prepareCallHierarchy: async (connection, question) =>
    symbols(await connection.request('textDocument/prepareCallHierarchy', at(question)), question.file),
  incomingCalls: calls('incomingCalls', 'from'),
  outgoingCalls: calls('outgoingCalls', 'to'),
}

/** The answer as lines for the model. Only a file in the workspace is quoted, since a server could name any file. */
export async function runQuery(
  connection: Connection,
  question: Question,
  root: string,
  isHidden: (file: string) => boolean,
  encoding: string | undefined,
): Promise<string[]> {
  const found = await OPERATIONS[question.operation](connection, question)
  if (typeof found === 'string') return found ? [found] : []
  const visible = found.filter(({ file }) => !isHidden(file))
  const texts = new Map<string, string[] | undefined>()
  const lines: string[] = []
  for (const { file, line, character, label } of visible.slice(0, MAX_PLACES)) {
    if (!label && !texts.has(file)) {
      const real = await realpath(file).catch(() => null)
      const isQuotable = real && isInside(root, real) && !isHidden(real)
      texts.set(file, isQuotable ? (await readText(real, encoding))?.split('\n') : undefined)
    }
    const words = label ?? texts.get(file)?.[line - 1]?.trim().slice(0, MAX_LINE_CHARACTERS) ?? ''
    lines.push(`${shownPath(root, file)}:${line}:${character} ${words}`.trim())
  }
  return visible.length > MAX_PLACES ? [...lines, `and ${visible.length - MAX_PLACES} more`] : lines
}
