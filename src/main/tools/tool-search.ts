import { z } from 'zod'
import { CALL_TOOL } from '#contract/tools'
import { describeTool, type Tool } from './pipeline/tool'

const DEFAULT_RESULTS = 5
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

export function toolSearchTool(
  fixed: readonly Tool[],
  added: () => readonly Tool[],
): Tool<z.infer<typeof input>> {
  return {
    name: 'ToolSearch',
    description: `Fetches the description and input schema of deferred tools, which you then run with CallTool. The query is keywords, or "select:NameA,NameB". Deferred tools: ${joinNames(fixed)}.`,
    input,
    readOnly: true,
    prepare: ({ query, max_results = DEFAULT_RESULTS }) => ({
      effects: [],
      async run() {
        const deferred = [...fixed, ...added()]
        const wanted = query.trim().toLowerCase()
        const found = wanted.startsWith(SELECT)
          ? select(deferred, wanted.slice(SELECT.length))
          : rank(deferred, wanted).slice(0, max_results)
        const content =
          found.length > 0
            ? [
                'Run these with CallTool:',
                ...found.map((tool) => JSON.stringify(describeTool(tool))),
                ...new Set(found.flatMap(({ guide }) => guide || [])),
              ].join('\n')
            : `No deferred tool matches. There are: ${joinNames(deferred)}.`
        return { content, details: { kind: 'matches', count: found.length } }
      },
    }),
  }
}

const callInput = z.object({ name: z.string(), input: z.record(z.string(), z.unknown()) })

/**
 * Many servers allow only declared names, so deferred tools are reached through this one. The pipeline
 * looks through it to the inner call, and gets here only when that call is `CallTool` again.
 */
export const callTool: Tool<z.infer<typeof callInput>> = {
  name: CALL_TOOL,
  description: `Runs a deferred tool by name, with the input that its schema from ToolSearch describes.`,
  input: callInput,
  prepare() {
    throw new Error('CallTool cannot run itself. Give the name of the deferred tool.')
  },
}
