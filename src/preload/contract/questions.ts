import { z } from 'zod'
import { elicitationAnswerSchema, type ElicitationQuestion } from './mcp-elicitation'
import {
  chosenModeSchema,
  type Concern,
  type SandboxStatus,
  type SaveScope,
  saveScopeSchema,
} from './permissions'
import type { RestorePreview } from './restores'

/** Two versions of a file as decoded text. A side is `null` where the file does not exist. */
export type FileDiff =
  | { kind: 'text'; path: string; before: string | null; after: string | null }
  | { kind: 'binary' | 'large' | 'missing'; path: string }

export interface FileProposal {
  diff: FileDiff
  added: number
  removed: number
  /** The path that the file has now, if it is to be moved. */
  movedFrom?: string
}

/** Exactly what a call would do, as the permission dialog shows it. */
export type Proposal =
  | { kind: 'command'; command: string; cwd: string; background: boolean; description?: string }
  | ({ kind: 'edit' } & FileProposal)
  | { kind: 'patch'; files: FileProposal[] }
  | { kind: 'read'; path: string }
  | { kind: 'address'; url: string }
  /** `command` is running, and waits to connect. */
  | { kind: 'host'; host: string; command: string }
  | { kind: 'undo'; preview: RestorePreview }
  /** Any other call. `input` is indented JSON. */
  | { kind: 'call'; tool: string; input: string }

export interface PermissionQuestion {
  kind: 'permission'
  id: string
  callId: string
  tool: string
  /** The subagent that asks. `callId` is then the call that it works for. */
  agent?: string
  /** That subagent's task, in a few words. */
  task?: string
  proposal: Proposal
  /** Why it asks. Never empty. */
  concerns: Concern[]
  /** What "Always allow" saves unless the user edits it. Empty where the call has to be approved every time. */
  rules: string[]
  /** Where it saves them unless the user says otherwise. */
  scope: SaveScope
  /** For a command: whether it would run in the sandbox, and whether `autoAllow` would have spared the question. */
  sandbox?: { status: SandboxStatus; isInside: boolean; offersAutoAllow: boolean }
}

export interface PlanQuestion {
  kind: 'plan'
  id: string
  callId: string
  /** Markdown. */
  plan: string
}

export const choiceSchema = z.object({
  question: z.string().min(1),
  header: z.string().optional(),
  options: z.array(z.object({ label: z.string().min(1), description: z.string().optional() })).min(1),
  multiSelect: z.boolean().optional(),
})
export type Choice = z.infer<typeof choiceSchema>

export interface ChoiceQuestion {
  kind: 'choice'
  id: string
  callId: string
  choices: Choice[]
}

export type Question = PermissionQuestion | ChoiceQuestion | PlanQuestion | ElicitationQuestion

export const approvalSchema = z.enum(['once', ...saveScopeSchema.options, 'deny'])

export const answerSchema = z.discriminatedUnion('kind', [
  z.object({
    kind: z.literal('permission'),
    decision: approvalSchema,
    /** With a scope as the decision: the rules to save, where the user has edited them. */
    rules: z.array(z.string()).optional(),
    note: z.string().optional(),
  }),
  /** `plan` is the text as the user left it. With `mode` it is approved; without, it is sent back. */
  z.object({
    kind: z.literal('plan'),
    plan: z.string(),
    comments: z.string(),
    mode: chosenModeSchema.exclude(['plan']).optional(),
  }),
  /** Question text to the chosen labels (joined by ", ") or the user's own words. Empty: skipped. */
  z.object({ kind: z.literal('choice'), answers: z.record(z.string(), z.string()) }),
  elicitationAnswerSchema,
])
export type Answer = z.infer<typeof answerSchema>
export type PermissionAnswer = Extract<Answer, { kind: 'permission' }>
export type PlanAnswer = Extract<Answer, { kind: 'plan' }>
