import { z } from 'zod'
import { baselineSchema } from './baseline'
import { failureSchema } from './errors'
import { pageStepSchema } from './browser'
import { hashSchema, partSchema } from './messages'
import { modeSchema } from './permissions'
import { comparisonSchema } from './comparison'
import { checkRunSchema } from './verdict'

export const todoSchema = z.object({
  content: z.string().min(1),
  status: z.enum(['pending', 'in_progress', 'completed']),
  activeForm: z.string().optional(),
})
export type Todo = z.infer<typeof todoSchema>

/** An error or warning of a language server. Lines and columns count from 1. */
const problemSchema = z.object({
  path: z.string(),
  line: z.number(),
  column: z.number(),
  severity: z.enum(['error', 'warning']),
  message: z.string(),
})
export type Problem = z.infer<typeof problemSchema>

/** Why a subagent did not finish: how its turn ended, and with `failed` the kind of failure. */
export const agentFailureSchema = z.object({
  outcome: z.enum([
    'failed',
    'step-limit',
    'time-limit',
    'cost-limit',
    'unknown-price',
    'repeating',
    'blocked',
  ]),
  kind: failureSchema.shape.kind.optional(),
  detail: z.string().optional(),
})
export type AgentFailure = z.infer<typeof agentFailureSchema>

/** What the window says about a finished call. Paths inside the workspace are relative to it. */
const toolDetailsSchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('read'), path: z.string(), lines: z.number(), line: z.number().optional() }),
  z.object({ kind: z.literal('matches'), count: z.number() }),
  z.object({
    kind: z.literal('edit'),
    path: z.string(),
    created: z.boolean(),
    deleted: z.boolean().optional(),
    /** Every file, where the call changed several. `path` is then the first, and the counts are totals. */
    paths: z.array(z.string()).optional(),
    added: z.number(),
    removed: z.number(),
    /** The first line that changed. */
    line: z.number().optional(),
    /** The problems that the edit introduced. */
    problems: z.array(problemSchema).optional(),
    /** The errors of earlier edits that this edit has fixed. */
    fixed: z.array(problemSchema).optional(),
  }),
  z.object({
    kind: z.literal('command'),
    ended: z.enum(['exit', 'timeout', 'stopped', 'background']),
    /** Null while the command runs in the background, or when a signal ended it. */
    exitCode: z.number().nullable(),
    jobId: z.string().optional(),
    /** Absent where there is no sandbox. `blocked`: the sandbox seems to have blocked part of the command. */
    sandbox: z.enum(['inside', 'blocked', 'outside']).optional(),
    /** The line's checks, each with its own status. Absent in older logs, and for most lines that hold none. */
    checks: z.array(checkRunSchema).optional(),
  }),
  /** `mode` is the one that the user approved the plan into. Without it, the plan was not approved. */
  z.object({ kind: z.literal('plan'), plan: z.string(), comments: z.string(), mode: modeSchema.optional() }),
  comparisonSchema.extend({ kind: z.literal('comparison') }),
  pageStepSchema.extend({ kind: z.literal('page') }),
  z.object({
    kind: z.literal('agent'),
    type: z.string(),
    steps: z.number(),
    isBackground: z.boolean().optional(),
    failure: agentFailureSchema.optional(),
  }),
  z.object({ kind: z.literal('baseline'), baseline: baselineSchema }),
  z.object({ kind: z.literal('job'), jobId: z.string(), command: z.string() }),
  z.object({ kind: z.literal('todos'), todos: z.array(todoSchema) }),
  z.object({ kind: z.literal('answers'), answers: z.record(z.string(), z.string()) }),
])
export type ToolDetails = z.infer<typeof toolDetailsSchema>

/** The files that a call read or changed, as the window names them. */
export function touchedPaths(details: ToolDetails | undefined): string[] {
  if (details?.kind === 'edit') return details.paths ?? [details.path]
  return details?.kind === 'read' ? [details.path] : []
}

/** `encoding` is the one that the model named for the file. */
const seenSchema = z.object({ path: z.string(), hash: hashSchema, encoding: z.string().optional() })
export type SeenFile = z.infer<typeof seenSchema>

export const toolResultSchema = z.object({
  callId: z.string(),
  /** The tool that ran: for `CallTool`, the inner one. */
  tool: z.string(),
  /** `cancelled`: never started, or stopped. `interrupted`: the process died, outcome unknown. */
  status: z.enum(['ok', 'error', 'denied', 'cancelled', 'interrupted']),
  parts: z.array(partSchema),
  details: toolDetailsSchema.optional(),
  /** The file whose content the model now knows, so a later write can tell whether it has changed. */
  seen: seenSchema.optional(),
  /** The same for the other files of a patch. */
  alsoSeen: z.array(seenSchema).optional(),
  durationMs: z.number(),
})
export type ToolResult = z.infer<typeof toolResultSchema>
export type ResultStatus = ToolResult['status']
