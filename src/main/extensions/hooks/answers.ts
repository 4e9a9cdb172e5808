import { z } from 'zod'
import { isRecord, parseJson } from '#contract/json'
import { type ElicitationAnswer, elicitationAnswerSchema } from '#contract/mcp-elicitation'
import type { HookEvent } from './hook'

const MAX_OBJECTS = 20
const MAX_TEXT_CHARACTERS = 10_000
const DECISIONS = ['deny', 'ask', 'allow'] as const
const ACTIONS = ['decline', 'cancel', 'accept'] as const
const TAKES_PLAIN_TEXT: HookEvent[] = ['SessionStart', 'UserPromptSubmit']

/** What a hook gave back. `code` is a command's exit code, or the equivalent for another type of hook. */
export interface Reply {
  code: number | null
  output: string
  errors: string
}

/** What the hooks of one event want, taken together. */
export interface Answer {
  /** The reasons of the hooks that block. */
  blocks: string[]
  /** For the model. */
  context: string[]
  /** For the user. */
  notices: string[]
  /** The reason for which the turn has to end. */
  halt?: string
  permission?: (typeof DECISIONS)[number]
  input?: Record<string, unknown>
  title?: string
  /** Replaces a tool's result. */
  toolOutput?: unknown
  /** The same, for an MCP tool only. */
  mcpOutput?: unknown
  /** The answer to an MCP server's question. */
  action?: ElicitationAnswer['action']
  content?: ElicitationAnswer['content']
  /** The entries of `updatedPermissions`. */
  updates: unknown[]
}

const text = z
  .string()
  .transform((words) => words.slice(0, MAX_TEXT_CHARACTERS))
  .optional()
const input = z.record(z.string(), z.unknown()).optional()

/** Scripts write `null` for fields that they do not use. */
function sparse<Shape extends z.ZodRawShape>(shape: Shape): z.ZodType<z.output<z.ZodObject<Shape>>> {
  return z.preprocess(
    (value) =>
      isRecord(value) ? Object.fromEntries(Object.entries(value).filter(([, one]) => one !== null)) : value,
    z.object(shape),
  )
}

const jsonSchema = sparse({
  continue: z.boolean().optional(),
  stopReason: text,
  systemMessage: text,
  decision: z.string().optional(),
  reason: text,
  hookSpecificOutput: sparse({
    additionalContext: text,
    sessionTitle: text,
    permissionDecision: z.enum([...DECISIONS, 'defer']).optional(),
    permissionDecisionReason: text,
    updatedInput: input,
    action: z.enum(ACTIONS).optional(),
    content: elicitationAnswerSchema.shape.content,
    decision: sparse({
      behavior: z.enum(['allow', 'deny']),
      updatedInput: input,
      updatedPermissions: z.array(z.unknown()).optional(),
      message: text,
      interrupt: z.boolean().optional(),
    }).optional(),
  }).default({}),
})

/** A restriction holds even where it is misplaced, or the rest of the answer cannot be used. */
function readRestrictions(json: unknown, plain: string): Answer {
  const fields = (value: unknown): Record<string, unknown> => (isRecord(value) ? value : {})
  const top = fields(json)
  const own = { ...top, ...fields(top.hookSpecificOutput) }
  const words = [top.decision, own.permissionDecision, own.decision, fields(own.decision).behavior]
  const says = (word: RegExp): boolean => words.some((one) => typeof one === 'string' && word.test(one))
  const reason = [own.permissionDecisionReason, own.reason].find((one) => typeof one === 'string') ?? plain
  return {
    ...emptyAnswer(),
    blocks: says(/^(deny|block)$/i) ? [reason.slice(0, MAX_TEXT_CHARACTERS)] : [],
    permission: says(/^ask$/i) ? 'ask' : undefined,
    action: ACTIONS.find((action) => action !== 'accept' && action === own.action),
    halt: top.continue === false ? '' : undefined,
    toolOutput: own.updatedToolOutput ?? undefined,
    mcpOutput: own.updatedMCPToolOutput ?? undefined,
  }
}

export function emptyAnswer(): Answer {
  return { blocks: [], context: [], notices: [], updates: [] }
}

function fromJson(json: z.infer<typeof jsonSchema>): Answer {
  const own = json.hookSpecificOutput
  const stated =
    own.permissionDecision ?? own.decision?.behavior ?? (json.decision === 'approve' ? 'allow' : undefined)
  const reason = own.permissionDecisionReason ?? own.decision?.message ?? json.reason ?? 'It gave no reason.'
  const permission = stated === 'defer' ? 'ask' : stated
  return {
    blocks: json.decision === 'block' || permission === 'deny' ? [reason] : [],
    context: own.additionalContext ? [own.additionalContext] : [],
    notices: [
      json.systemMessage ?? [],
      permission === 'ask' ? (own.permissionDecisionReason ?? []) : [],
    ].flat(),
    halt: json.continue === false ? (json.stopReason ?? '') : own.decision?.interrupt ? reason : undefined,
    permission,
    input: own.updatedInput ?? own.decision?.updatedInput,
    title: own.sessionTitle,
    action: own.action,
    content: own.content,
    updates: own.decision?.updatedPermissions ?? [],
  }
}

function parseObject(output: string): unknown {
  return output.startsWith('{') ? parseJson(output) : undefined
}

/** The objects that fill a line, or run from the start of a line to the end. */
function findJsonObjects(output: string): unknown[] {
  const starts = [...output.matchAll(/^\{.*/gm)].slice(-MAX_OBJECTS)
  return starts.flatMap(({ 0: line, index }) => parseObject(line) ?? parseObject(output.slice(index)) ?? [])
}

function readJson(name: string, json: unknown, plain: string): Answer {
  const parsed = jsonSchema.safeParse(json)
  const whole = parsed.success ? fromJson(parsed.data) : emptyAnswer()
  if (parsed.error)
    whole.notices.push(`${name} gave JSON that cannot be used. ${z.prettifyError(parsed.error)}`)
  const restrictions = readRestrictions(json, plain)
  if (whole.blocks.length > 0) restrictions.blocks = []
  return mergeAnswers([whole, restrictions])
}

/** JSON counts with any exit code. Exit code 2 blocks whatever it says, and any other failure is only shown. */
export function parseAnswer(event: HookEvent, name: string, { code, output, errors }: Reply): Answer {
  const plain = output.trim()
  const message = (errors.trim() || plain).slice(-MAX_TEXT_CHARACTERS)
  const json = parseObject(plain)
  // A script or its profile may print something first. Such JSON grants nothing, but its restrictions hold.
  const answer =
    json === undefined
      ? mergeAnswers(findJsonObjects(plain).map((one) => readRestrictions(one, plain)))
      : readJson(name, json, plain)
  if (code === 2) {
    const blocks = answer.blocks.length > 0 ? answer.blocks : [message || `${name} gave no reason.`]
    return { ...answer, blocks, permission: undefined }
  }
  if (json !== undefined) return answer
  if (code !== 0) {
    const failure = `${name} failed${code === null ? '' : ` with exit code ${code}`}. ${message}`
    return { ...answer, notices: [failure.trim()] }
  }
  const context = plain && TAKES_PLAIN_TEXT.includes(event) ? [plain.slice(0, MAX_TEXT_CHARACTERS)] : []
  return { ...answer, context }
}

/** The strictest decision wins. */
export function mergeAnswers(answers: readonly Answer[]): Answer {
  const first = <Name extends keyof Answer>(name: Name): Answer[Name] | undefined =>
    answers.find((answer) => answer[name] !== undefined)?.[name]
  return {
    blocks: answers.flatMap(({ blocks }) => blocks),
    context: answers.flatMap(({ context }) => context),
    notices: answers.flatMap(({ notices }) => notices),
    permission: DECISIONS.find((decision) => answers.some(({ permission }) => permission === decision)),
    action: ACTIONS.find((wanted) => answers.some(({ action }) => action === wanted)),
    content: first('content'),
    halt: first('halt'),
    input: first('input'),
    title: first('title'),
    toolOutput: first('toolOutput'),
    mcpOutput: first('mcpOutput'),
    updates: answers.flatMap(({ updates }) => updates),
  }
}
