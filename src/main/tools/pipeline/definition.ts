import { z } from 'zod'
import type { ToolDefinition } from '../../agent/model'
import type { Tool } from './tool'

/** Some servers reject all but the plainest schemas, and these keywords tell a model nothing. */
function dropNoise({ jsonSchema }: { jsonSchema: z.core.JSONSchema.BaseSchema }): void {
  delete jsonSchema.propertyNames
  delete jsonSchema.additionalProperties
  delete jsonSchema.minLength
  if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum
  if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum
}

export function parametersOf(tool: Tool): z.core.JSONSchema.BaseSchema {
  const { $schema: _, ...parameters } = z.toJSONSchema(tool.input, { io: 'input', override: dropNoise })
  return parameters
}

export function definitionOf(tool: Tool): ToolDefinition {
  return {
    name: tool.name,
    description: tool.description.trim(),
    parameters: tool.parameters ?? parametersOf(tool),
  }
}
