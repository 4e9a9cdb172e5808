import { z } from 'zod'
import type { SessionSummary } from '#contract/events'
import { Refusal } from '#contract/problems'
import { runOptionsSchema } from './project'
import type { SessionRegistry } from './registry'

/** What a command line asks for, with or without a window. */
export const launchSchema = z.object({
  /** Absolute. */
  folder: z.string().optional(),
  options: runOptionsSchema,
  /** The folder's latest session, or one by its id or title. */
  resume: z.union([z.literal(true), z.string()]).optional(),
  fork: z.boolean().optional(),
  model: z.string().optional(),
})
export type Launch = z.infer<typeof launchSchema>

async function resumed(sessions: SessionRegistry, wanted: true | string): Promise<SessionSummary> {
  const used = (await sessions.list()).filter((summary) => summary.title !== '')
  const found =
    wanted === true
      ? used[0]
      : (used.find(({ id }) => id === wanted) ?? used.find(({ title }) => title === wanted))
  if (!found) throw new Refusal('session-missing', wanted === true ? sessions.project.root : wanted)
  return found
}

/** The id of the session that a launch names: a new one, an earlier one, or a copy of that. */
export async function launchSession(
  sessions: SessionRegistry,
  { resume, fork, model, options }: Launch,
): Promise<string> {
  const chosen = resume === undefined ? sessions.create() : await resumed(sessions, resume)
  const { id } = fork ? await sessions.fork(chosen.id) : chosen
  if (model) await sessions.use(id, ({ recorder }) => recorder.record({ type: 'model', model }))
  // The flag beats what was last picked in that session.
  if (options.permissionMode) await sessions.use(id, ({ permissions }) => permissions.setMode(null))
  return id
}
