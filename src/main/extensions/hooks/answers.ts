import { z } from 'zod'
import { isRecord } from '#contract/json'
import type { HookEvent } from './hook'

const MAX_TEXT_CHARACTERS = 10_000
const DECISIONS = ['deny', 'ask', 'allow'] as const
const TAKES_PLAIN_TEXT: HookEvent[] = ['SessionStart', 'UserPromptSubmit']

/** What a hook gave back. `code` is a command's exit code, or what stands for one. */
export interface Reply {
  code: number | null
  output: string
  errors: string
}

/** What the hooks of one event want, taken together. */
export interface Answer {
  /** The reasons of those that block. */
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
  /** Stands in for the result of an MCP tool. */
  toolOutput?: unknown
}

const text = z
  .string()
  .transform((words) => words.slice(0, MAX_TEXT_CHARACTERS))
  .optional()
const input = z.record(z.string(), z.unknown()).optional()

/** Scripts write `null` for what they have nothing to say about. */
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
    updatedMCPToolOutput: z.unknown().optional(),
    decision: sparse({
      behavior: z.enum(['allow', 'deny']),
      updatedInput: input,
      message: text,
      interrupt: z.boolean().optional(),
    }).optional(),
  }).default({}),
})
/** A refusal holds even where the rest of the answer cannot be used. */
const refusalSchema = z.union([
  z.object({ decision: z.literal('block') }),
  z.object({ hookSpecificOutput: z.object({ permissionDecision: z.literal('deny') }) }),
])

export function silence(): Answer {
  return { blocks: [], context: [], notices: [] }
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
    toolOutput: own.updatedMCPToolOutput,
  }
}

function parsedJson(output: string): unknown {
  try {
    return output.startsWith('{') ? JSON.parse(output) : undefined
  } catch {
    return undefined
  }
}

/** Exit code 2 blocks. Any other failure is only shown. */
export function answerOf(event: HookEvent, name: string, { code, output, errors }: Reply): Answer {
  const said = (errors.trim() || output.trim()).slice(-MAX_TEXT_CHARACTERS)
  if (code === 2) return { ...silence(), blocks: [said || `${name} gave no reason.`] }
  if (code !== 0)
    return {
      ...silence(),
      notices: [`${name} failed${code === null ? '' : ` with exit code ${code}`}. ${said}`.trim()],
    }
  const plain = output.trim()
  const json = parsedJson(plain)
  if (json === undefined)
    return {
      ...silence(),
      context: plain && TAKES_PLAIN_TEXT.includes(event) ? [plain.slice(0, MAX_TEXT_CHARACTERS)] : [],
    }
  const parsed = jsonSchema.safeParse(json)
  return parsed.success
    ? fromJson(parsed.data)
    : {
        ...silence(),
        blocks: refusalSchema.safeParse(json).success ? [plain.slice(0, MAX_TEXT_CHARACTERS)] : [],
        notices: [`${name} gave JSON that cannot be used. ${z.prettifyError(parsed.error)}`],
      }
}

/** The strictest decision wins. */
export function together(answers: readonly Answer[]): Answer {
  const first = <Name extends keyof Answer>(name: Name): Answer[Name] | undefined =>
    answers.find((answer) => answer[name] !== undefined)?.[name]
  return {
    blocks: answers.flatMap(({ blocks }) => blocks),
    context: answers.flatMap(({ context }) => context),
    notices: answers.flatMap(({ notices }) => notices),
    permission: DECISIONS.find((decision) => answers.some(({ permission }) => permission === decision)),
    halt: first('halt'),
    input: first('input'),
    title: first('title'),
    toolOutput: first('toolOutput'),
  }
}
