import { z } from 'zod'
import { parametersOf } from './definition'
import type { Tool } from './tool'

function unquoted(value: unknown): unknown {
  try {
    return typeof value === 'string' ? JSON.parse(value) : value
  } catch {
    return value
  }
}

/** Models send `null` for what they mean to leave out, and put numbers, booleans and lists in quotes. */
function mended(tool: Tool, input: Record<string, unknown>): Record<string, unknown> {
  const { properties = {} } = parametersOf(tool)
  const wantsText = (name: string): boolean => {
    const property = properties[name]
    return typeof property !== 'object' || property.type === 'string'
  }
  const given = Object.entries(input).filter(([, value]) => value !== null)
  return Object.fromEntries(given.map(([name, value]) => [name, wantsText(name) ? value : unquoted(value)]))
}

/** The tool's checked input. Throws with what is wrong and what the tool takes. */
export function parseArguments(tool: Tool, input: Record<string, unknown>): unknown {
  const exact = tool.input.safeParse(input)
  const parsed = exact.success ? exact : tool.input.safeParse(mended(tool, input))
  if (parsed.success) return parsed.data
  throw new Error(
    `The arguments for ${tool.name} are not valid, so it did not run.\n${z.prettifyError(parsed.error)}\n` +
      `Call it again with this schema: ${JSON.stringify(parametersOf(tool))}`,
  )
}
