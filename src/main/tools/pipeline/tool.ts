import { z } from 'zod'
import { type Part, textPart } from '#contract/messages'
import type { Choice, PlanAnswer, Proposal } from '#contract/questions'
import type { ToolResult } from '#contract/results'
import type { Effect } from '../../permissions/effects'
import type { Undo } from '../../undo/undo'
import type { Encodings } from '../../workspace/text/text'
import type { Workspace } from '../../workspace/workspace'
import type { ToolDefinition } from '../../agent/model'
import type { Clearance } from './clearance'

/** The most text that one result gives the model. Tools stay under it and say how to get the rest. */
export const MAX_RESULT_CHARACTERS = 30_000

/** What a call will make of one file. A side is `null` where the file does not exist. */
export interface PlannedChange {
  path: string
  before: string | null
  after: string | null
  bytes: Buffer | null
  /** The encoding that the model named for the file. */
  encoding?: string
  /** Whether the model will know all of the new content. */
  isKnown: boolean
}

export interface ToolContext {
  /** Empty for a call that the model did not make. */
  callId: string
  workspace: Workspace
  undo: Pick<Undo, 'preview' | 'apply'>
  /** Aborted by Stop and by steering; `interruptionOf` tells which. */
  signal: AbortSignal
  /** The share of the model's window that one result may take. Absent where the window is unknown. */
  resultTokens?: number
  /** The hash of a file (by real path) as the model last read or wrote it. */
  seenHash(path: string): string | undefined
  /** The encodings that have been named for a file (by real path). */
  encodings: (path: string) => Encodings
  /** Whether the rules let the model read a file without a question. */
  mayRead(path: string, link: string): Promise<boolean>
  /** A file as earlier edits of the same reply will leave it. They are not written yet. */
  draft?: PlannedChange
  /** Shows the latest output of the running call in the window, replacing what was shown. */
  showOutput: (output: string) => void
  /** Resolves with the user's answers, or with `null` where there is no user to ask. */
  askUser(choices: Choice[]): Promise<Record<string, string> | null>
  planning: {
    begin(): Promise<void>
    /** Resolves with `null` where there is no user to ask. An approval has already switched the mode. */
    propose(plan: string): Promise<PlanAnswer | null>
  }
}

export interface ToolOutput extends Pick<ToolResult, 'details' | 'seen' | 'alsoSeen'> {
  /** What the model is told. */
  content: string | Part[]
  /** `ok` unless given. */
  status?: 'error' | 'cancelled'
}

export interface PreparedCall {
  effects: Effect[]
  /** What the permission dialog shows. A call that only reads needs none. */
  proposal?: Proposal
  /** For an edit: one for each effect. */
  changes?: PlannedChange[]
  run(clearance: Clearance): Promise<ToolOutput>
}

/**
 * A tool describes and does. Asking, locking, journalling and logging are the pipeline's.
 * The message of an error thrown from either step becomes the result, so word it for the model.
 */
export interface Tool<Input = unknown> {
  name: string
  description: string
  input: z.ZodType<Input>
  /** Its schema as another program gave it. Otherwise that is made from `input`. */
  parameters?: Record<string, unknown>
  /** What its server says of all its tools. `ToolSearch` gives it with them. */
  guide?: string
  /** Read-only calls of one reply run in parallel. Anything else counts as a change. */
  readOnly?: boolean
  /** Listed by name only, until the model fetches it with `ToolSearch`. */
  deferred?: boolean
  /** Accepted from a model that knows it, but not offered. */
  unlisted?: boolean
  /** For a tool that edits: the files that a call names, as it spells them. */
  editedPaths?(input: Input, workspace: Workspace): Promise<string[]> | string[]
  /** Changes nothing. It may run long before `run`, since an approval can come between them. */
  prepare(input: Input, context: ToolContext): Promise<PreparedCall> | PreparedCall
}

/** Some servers reject all but the plainest schemas, and these keywords tell a model nothing. */
function dropNoise({ jsonSchema }: { jsonSchema: z.core.JSONSchema.BaseSchema }): void {
  delete jsonSchema.propertyNames
  delete jsonSchema.additionalProperties
  delete jsonSchema.minLength
  if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum
  if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum
}

export function describeParameters(tool: Tool): z.core.JSONSchema.BaseSchema {
  const { $schema: _, ...parameters } = z.toJSONSchema(tool.input, { io: 'input', override: dropNoise })
  return parameters
}

export function describeTool(tool: Tool): ToolDefinition {
  return {
    name: tool.name,
    description: tool.description.trim(),
    parameters: tool.parameters ?? describeParameters(tool),
  }
}

/** The output with these texts after it. */
export function withRemarks(output: ToolOutput, remarks: readonly string[]): ToolOutput {
  const { content } = output
  if (remarks.length === 0) return output
  const parts: Part[] = typeof content === 'string' ? [textPart(content)] : content
  return { ...output, content: [...parts, ...remarks.map(textPart)] }
}
