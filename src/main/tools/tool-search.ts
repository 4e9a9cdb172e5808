import { z } from 'zod'
import { CALL_TOOL } from '#contract/tools'
import { tokensIn } from '../agent/tokens'
import { describeTool, type Tool } from './pipeline/tool'

const DEFAULT_RESULTS = 5
const MAX_NAMED = 30
const SELECT = 'select:'

const input = z.object({ query: z.string().min(1), max_results: z.number().int().min(1).optional() })

function select(tools: readonly Tool[], list: string): Tool[] {
  const names = list.split(',').map((name) => name.trim())
  return tools.filter((tool) => names.some((name) => `__${tool.name.toLowerCase()}`.endsWith(`__${name}`)))
}

function rank(tools: readonly Tool[], query: string): Tool[] {
  const words = query.split(/[\s,]+/).filter(Boolean)
  const hits = (text: string): number => words.filter((word) => text.toLowerCase().includes(word)).length
  return tools
    .map((tool) => ({ tool, score: 3 * hits(tool.name) + hits(tool.description) }))
    .filter(({ score }) => score > 0)
    .sort((one, other) => other.score - one.score)
    .map(({ tool }) => tool)
}

function joinNames(tools: readonly Tool[]): string {
  return tools.map((tool) => tool.name).join(', ')
}

/** Whole definitions only, and at least one: a schema that is cut is of no use. */
function describeWithin(tools: readonly Tool[], tokens: number): string[] {
  let room = tokens
  const lines = tools.map((tool) => JSON.stringify(describeTool(tool)))
  const kept = lines.filter((line, index) => (room -= tokensIn(line)) > 0 || index === 0)
  const rest = tools.slice(kept.length)
  return rest.length > 0 ? [...kept, `No room for: ${joinNames(rest)}. Select them one by one.`] : kept
}

export function describeToolSearch(deferred: readonly Tool[]): string {
  const more = deferred.length > MAX_NAMED ? ', and more' : ''
  return `Fetches the description and input schema of deferred tools, which you then run with CallTool. The query is keywords, or "select:NameA,NameB". Deferred tools: ${joinNames(deferred.slice(0, MAX_NAMED))}${more}.`
}

/** The description names the tools in `named`. `findable` gives all that a search can find. */
export function toolSearchTool(
  named: readonly Tool[],
  findable: () => readonly Tool[],
): Tool<z.infer<typeof input>> {
  return {
    name: 'ToolSearch',
    description: describeToolSearch(named),
    input,
    readOnly: true,
    prepare: ({ query, max_results = DEFAULT_RESULTS }, { resultTokens = Infinity }) => ({
      effects: [],
      async run() {
        const deferred = findable()
        const wanted = query.trim().toLowerCase()
        const found = wanted.startsWith(SELECT)
          ? select(deferred, wanted.slice(SELECT.length))
          : rank(deferred, wanted).slice(0, max_results)
        const content =
          found.length > 0
            ? [
                'Run these with CallTool:',
                ...describeWithin(found, resultTokens * 0.9),
                ...new Set(found.flatMap(({ guide }) => guide || [])),
              ].join('\n')
            : `No deferred tool matches. There are: ${joinNames(deferred)}.`
        return { content, details: { kind: 'matches', count: found.length } }
      },
    }),
  }
}

/**
 * The inner input is declared as text, since Gemini and servers with strict schemas refuse an object without named
 * fields, or leave it empty. An object is taken too.
 */
const callInput = z.object({ name: z.string(), input: z.string().optional() })

/** A call for the model to copy. It has the declared form, since some servers check calls against the schema. */
export function exampleCall(name: string, inner: object): string {
  return `${CALL_TOOL} ${JSON.stringify({ name, input: JSON.stringify(inner) })}`
}

/**
 * Many servers allow only declared names, so deferred tools are reached through this one. The pipeline
 * looks through it to the inner call, and gets here only when that call cannot be read or is `CallTool` again.
 */
export const callTool: Tool<z.infer<typeof callInput>> = {
  name: CALL_TOOL,
  description:
    'Runs a deferred tool by name. input is the JSON text of an object that fits its schema from ToolSearch.',
  input: callInput,
  parameters: {
    type: 'object',
    properties: { name: { type: 'string' }, input: { type: 'string' } },
    required: ['name', 'input'],
  },
  prepare({ name }) {
    throw new Error(
      `${name} did not run. CallTool needs the name of another tool, and as input one whole JSON object, such as {"key":"value"}, or {} for no arguments.`,
    )
  },
}
