import { interpretCall } from '#contract/calls'
import type { EntryBody } from '#contract/entries'
import type { ToolCall } from '#contract/messages'
import { shownPath } from '../../system/fs/paths'
import type { Workspace } from '../../workspace/workspace'
import type { ToolCatalogue } from '../catalogue'
import { showChange } from '../shared/file-change'
import type { Approvals } from './approval'
import type { Clearance } from './clearance'
import { correctCall } from './arguments'
import { type Finish, isBlocked, type Outcome, type ReadyCall, type TimedOutput } from './call-hooks'
import type { PlannedChange } from './tool'

export interface EditGroupOptions {
  catalogue: ToolCatalogue
  workspace: Workspace
  approvals: Approvals
  isAttended: boolean
  replyCalls(): readonly ToolCall[]
  record(body: EntryBody): Promise<void>
}

/** The pipeline's steps, which a group takes in another order. */
interface Steps {
  prepare(call: ToolCall, signal: AbortSignal, draft: PlannedChange): Promise<ReadyCall>
  perform(ready: ReadyCall, signal: AbortSignal): Promise<Outcome>
  execute(ready: ReadyCall, clearance: Clearance, signal: AbortSignal): Promise<TimedOutput>
  finish(
    ready: ReadyCall,
    output: TimedOutput,
    clearance: Clearance,
    signal: AbortSignal,
    toCheck: PlannedChange[],
  ): Promise<Outcome>
}

function onlyChange({ prepared: { changes = [] } }: ReadyCall): PlannedChange | undefined {
  return changes.length === 1 ? changes[0] : undefined
}

/**
 * Turns a reply's edits to one file into one question with one diff. The edits are then written with no hook and no
 * Stop between them, so the file becomes exactly what was shown. Each keeps its own journal entry and result.
 */
export class EditGroups {
  /** The remaining steps of the calls that a group started early, by call id. */
  readonly #begun = new Map<string, Finish>()

  constructor(
    private readonly options: EditGroupOptions,
    private readonly steps: Steps,
  ) {}

  take(callId: string): Finish | undefined {
    const finish = this.#begun.get(callId)
    this.#begun.delete(callId)
    return finish
  }

  /** Does nothing and gives `null`, unless this edit needs approval and more edits of the same file follow. */
  async performWithLaterEdits(first: ReadyCall, signal: AbortSignal): Promise<Outcome | null> {
    const { approvals, workspace, isAttended } = this.options
    const initial = onlyChange(first)
    if (!initial || !isAttended || isBlocked(first)) return null
    const later = await this.#findLaterEdits(first.call.id, initial.path)
    if (later.length === 0 || !(await approvals.wouldAsk(first.call))) return null

    const { joined, draft } = await this.#join(later, initial, signal)
    const whole = { ...draft, before: initial.before }
    const shown = await showChange(shownPath(workspace.root, whole.path), whole.before, whole.after)
    const ruling = await approvals.rule({ ...first.call, proposal: { kind: 'edit', ...shown } }, signal)
    if ('denial' in ruling) {
      const denied: Outcome = { status: 'denied', content: ruling.denial }
      for (const { call } of joined) {
        await this.options.record({ type: 'approval', callId: call.id, decision: 'deny' })
        this.#begun.set(call.id, async () => denied)
      }
      return denied
    }

    signal.throwIfAborted()
    const write = async (ready: ReadyCall): Promise<Finish> => {
      // Stop must not come between the writes, so they get a signal that never aborts.
      const output = await this.steps.execute(ready, ruling.clearance, new AbortController().signal)
      // Only the final content is worth a check.
      const toCheck = ready === (joined.at(-1) ?? first) ? [whole] : []
      return () => this.steps.finish(ready, output, ruling.clearance, signal, toCheck)
    }
    const finishFirst = await write(first)
    for (const ready of joined) this.#begun.set(ready.call.id, await write(ready))
    return finishFirst()
  }

  /** Prepares each edit on the result of the earlier ones. An edit that fails or is denied stays out of the group. */
  async #join(
    later: readonly ToolCall[],
    initial: PlannedChange,
    signal: AbortSignal,
  ): Promise<{ joined: ReadyCall[]; draft: PlannedChange }> {
    const { approvals } = this.options
    const joined: ReadyCall[] = []
    let draft = initial
    for (const call of later) {
      const preparing = this.steps.prepare(call, signal, draft)
      // A failure is reported in the call's own turn, which awaits `preparing` again.
      const ready = await preparing.catch(() => null)
      const change = ready && !isBlocked(ready) ? onlyChange(ready) : undefined
      if (
        ready &&
        change?.path === draft.path &&
        ((await approvals.wouldAsk(ready.call)) || (await approvals.unasked(ready.call)))
      ) {
        joined.push(ready)
        draft = change
      } else this.#begun.set(call.id, async () => this.steps.perform(await preparing, signal))
    }
    return { joined, draft }
  }

  /** The later calls that edit only this file, up to the first call that could depend on its content. */
  async #findLaterEdits(callId: string, path: string): Promise<ToolCall[]> {
    const calls = this.options.replyCalls()
    const edits: ToolCall[] = []
    for (const call of calls.slice(calls.findIndex(({ id }) => id === callId) + 1)) {
      // A call with bad arguments will fail by itself.
      const files = call.broken ? [] : await this.#editedFiles(call).catch((): string[] => [])
      if (!files || (files.includes(path) && files.length > 1)) break
      if (files.includes(path)) edits.push(call)
    }
    return edits
  }

  /** `null` for a call that may do anything. */
  async #editedFiles(call: ToolCall): Promise<string[] | null> {
    const { catalogue, workspace } = this.options
    const { tool, input } = await correctCall(interpretCall(call), catalogue, workspace)
    if (!tool.editedPaths) return null
    const paths = await tool.editedPaths(tool.input.parse(input), workspace)
    return Promise.all(paths.map((spelled) => workspace.files.resolve(spelled)))
  }
}
