// What the small model is asked when it names a session, and which of its answers are used.
import { z } from 'zod'
import type { Entry } from '#contract/entries'
import { parseJson } from '#contract/json'
import { joinText } from '#contract/messages'
import { titleFrom } from '#contract/titles'
import instructions from '#resources/prompts/naming.md?raw'
import type { Model } from '../agent/model'
import { sendSideRequest } from '../agent/side-request'
import { listTitles } from '../history/queries'
import { isWorktreeName } from '../worktrees/names'

const MAX_TASK_CHARACTERS = 2000
const TIME_LIMIT_MS = 60_000

/** Either name may be unusable while the other is good. */
const namesSchema = z.object({
  title: z
    .string()
    .transform((title) =>
      title
        .trim()
        .replace(/^["'“「]([^"'“「]*)["'”」]$/, '$1')
        .replace(/[.。]$/, ''),
    )
    .pipe(z.string().regex(/^(?=.*[\p{L}\p{N}])[^\p{C}\p{Zl}\p{Zp}]{1,60}$/u))
    .optional()
    .catch(undefined),
  branch: z
    .string()
    .transform((branch) =>
      branch
        .trim()
        .toLowerCase()
        .replace(/[ _/]+/g, '-'),
    )
    .pipe(
      z
        .string()
        .regex(/^[a-z\d]+(-[a-z\d]+)*$/)
        .max(48)
        .refine(isWorktreeName),
    )
    .optional()
    .catch(undefined),
})
export type Names = z.infer<typeof namesSchema>

/** Small models put words around the object, and some think aloud first. */
export function parseNames(answer: string): Names {
  return namesSchema.safeParse(parseJson(answer.match(/\{[^{}]*\}/g)?.at(-1) ?? '')).data ?? {}
}

/** Whether the title is still the start of a message, and so was given by neither the user nor a hook. */
export function hasAutomaticTitle(entries: readonly Entry[]): boolean {
  const [only, later] = listTitles(entries)
  const first = entries.find((entry) => entry.type === 'user')
  return !later && first !== undefined && only === titleFrom(joinText(first.parts))
}

/** Makes one attempt. A failure gives no names. */
export async function askForNames(model: Model, task: string, signal: AbortSignal): Promise<Names> {
  const answer = await sendSideRequest({
    openModel: async () => model,
    system: instructions,
    text: `<message>\n${task.slice(0, MAX_TASK_CHARACTERS).toWellFormed()}\n</message>`,
    attempts: 1,
    signal: AbortSignal.any([signal, AbortSignal.timeout(TIME_LIMIT_MS)]),
  })
  return answer.ok ? parseNames(answer.text) : {}
}
