import { z } from 'zod'
import { type GoalCaps, type GoalRequest, goalRequestSchema } from '#contract/goals'
import { defineDrafts, useDraftValue } from '../core/drafts'

/** The Goal switch of a message box, and its fields as they were typed. */
export interface GoalDraft {
  isOn: boolean
  /** One on each line. Absent until the user edits them, and the goal then takes the project's checks. */
  commands?: string
  /** An empty field keeps the default. */
  caps: Partial<Record<keyof GoalCaps, string>>
}

const OFF: GoalDraft = { isOn: false, caps: {} }

/** By session id. */
const goals = defineDrafts<GoalDraft>(
  'goal',
  z.object({ isOn: z.boolean(), commands: z.string().optional(), caps: z.record(z.string(), z.string()) }),
)

export function getGoalDraft(sessionId: string): GoalDraft {
  return goals.get(sessionId) ?? OFF
}

export function useGoalDraft(sessionId: string): GoalDraft {
  return useDraftValue(goals, sessionId) ?? OFF
}

export function changeGoalDraft(sessionId: string, change: Partial<GoalDraft>): void {
  goals.set(sessionId, { ...getGoalDraft(sessionId), ...change })
}

export function dropGoalDraft(sessionId: string): void {
  goals.set(sessionId, undefined)
}

export function moveGoalDraft(from: string, to: string): void {
  const draft = getGoalDraft(from)
  if (!draft.isOn || from === to) return
  goals.set(to, draft)
  dropGoalDraft(from)
}

/** Chinese input methods write full-width digits. A comma could mean two things, so it is not read. */
function parseCap(typed: string): number {
  const text = typed.normalize('NFKC').replace('。', '.').trim()
  return /^\$?\d*\.?\d+$/.test(text) ? Number(text.replace('$', '')) : NaN
}

/** Gives the request, or the first field that is wrong. */
export function parseGoalDraft({ commands, caps }: GoalDraft): { goal: GoalRequest } | { wrong: string } {
  const lines = commands?.split(/\r?\n/).filter((line) => line.trim()) ?? []
  const typed = Object.entries(caps).filter(([, text]) => text.trim())
  const { data, error } = goalRequestSchema.safeParse({
    ...(lines.length > 0 && { commands: lines }),
    caps: Object.fromEntries(typed.map(([name, text]) => [name, parseCap(text)])),
  })
  const [field, cap] = error?.issues[0]?.path ?? []
  return data ? { goal: data } : { wrong: String(field === 'caps' ? cap : field) }
}
