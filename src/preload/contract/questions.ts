import { z } from 'zod'
import type { RestorePreview } from './restores'

/** Two versions of a file as decoded text. A side is `null` where the file does not exist. */
export type FileDiff =
  | { kind: 'text'; path: string; before: string | null; after: string | null }
  | { kind: 'binary' | 'large' | 'missing'; path: string }

/** Exactly what a call would do, as the permission dialog shows it. */
export type Proposal =
  | { kind: 'command'; command: string; cwd: string; background: boolean; description?: string }
  | { kind: 'edit'; diff: FileDiff; added: number; removed: number }
  | { kind: 'read'; path: string }
  | { kind: 'undo'; preview: RestorePreview }

export type AskReason = 'edit' | 'command' | 'outside' | 'protected' | 'kill-by-name' | 'undo'

/** What "Always allow" lets through until the session is closed. */
export type Grant =
  | { kind: 'edits' }
  | { kind: 'undo' }
  | { kind: 'command'; command: string; cwd: string }
  | { kind: 'path'; access: 'read' | 'write'; path: string }

export interface PermissionQuestion {
  kind: 'permission'
  id: string
  callId: string
  tool: string
  reason: AskReason
  proposal: Proposal
  /** `null` where the call has to be approved every time. */
  grant: Grant | null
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

export type Question = PermissionQuestion | ChoiceQuestion

export const answerSchema = z.discriminatedUnion('kind', [
  z.object({
    kind: z.literal('permission'),
    decision: z.enum(['once', 'session', 'deny']),
    note: z.string().optional(),
  }),
  /** Question text to the chosen labels (joined by ", ") or the user's own words. Empty: skipped. */
  z.object({ kind: z.literal('choice'), answers: z.record(z.string(), z.string()) }),
])
export type Answer = z.infer<typeof answerSchema>
export type PermissionAnswer = Extract<Answer, { kind: 'permission' }>
