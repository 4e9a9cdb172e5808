import { writeFile } from 'node:fs/promises'
import path from 'node:path'
import { parseCall } from '#contract/calls'
import type { EntryBody } from '#contract/entries'
import { joinText } from '#contract/messages'
import type { Rule, Scope } from '#contract/permissions'
import { errorMessage } from '#contract/errors'
import { contextEntry } from '../agent/prompt'
import { type Answer, emptyAnswer } from '../extensions/hooks/answers'
import { selectHooks, type Hook, type HookEvent, matches } from '../extensions/hooks/hook'
import type { HookCall, HookWithType } from '../extensions/hooks/runner'
import { withElicitationHooks } from '../extensions/mcp/hooks'
import type { Elicit } from '../extensions/mcp/open-calls'
import { chosenModel, latest } from '../history/queries'
import { findServedModel } from '../models/profiles/served-model'
import { decide } from '../permissions/decide'
import type { Settings } from '../settings/settings'
import { makePrivateFolder, PRIVATE_FILE_MODE } from '../system/fs/private-files'
import { logged } from '../system/log'
import type { Hooks, HookRequest } from '../tools/pipeline/call-hooks'
import type { Journal } from '../tools/pipeline/journal'
import { disk } from '../workspace/files/disk'
import type { ActiveSkills } from './active-skills'
import { billed } from './billing'
import type { SessionBase, SessionProject, SessionServices } from './dependencies'
import { applyUpdate } from './permission-updates'
import type { SessionPermissions } from './permissions'
import type { Runner } from './runner'

/** The turn ends when a Stop hook has blocked this often and the model has done nothing in between. */
const MAX_IDLE_BLOCKS = 8
/** Hooks wake the agent this often at most between two messages of the user. */
const MAX_WAKES = 8
/** With exit code 2, the hooks of these events speak to the user and not to the model. */
const SHOWN_TO_USER: HookEvent[] = [
  'UserPromptExpansion',
  'PostToolBatch',
  'ConfigChange',
  'SessionStart',
  'SubagentStart',
  'PreCompact',
  'PostCompact',
  'Notification',
  'Elicitation',
  'ElicitationResult',
]

const CONFIG_SOURCES: Partial<Record<Scope, string>> = {
  user: 'user_settings',
  project: 'project_settings',
  local: 'local_settings',
}

/** Ends a turn. Its reason has been logged as a notice. */
export class TurnBlocked extends Error {}

interface SessionHookRequest extends HookRequest {
  variables?: HookCall['variables']
  /** The event may be another session's, so the hooks of this session's skills and subagent stay out of it. */
  isShared?: boolean
}

interface SessionHooksOptions extends SessionBase {
  project: Pick<SessionProject, 'root' | 'settings' | 'extensions' | 'hooks' | 'family'>
  services: Pick<SessionServices, 'models' | 'storage'>
  permissions: SessionPermissions
  journal: Pick<Journal, 'aroundHooks'>
  activeSkills: ActiveSkills
  runner: Pick<Runner, 'wake'>
}

/** Fires the hooks of one session, and carries what they say into its turn. */
export class SessionHooks implements Hooks {
  readonly #spent = new Set<Hook>()
  readonly #context: string[] = []
  /** The messages whose hooks were interrupted. They are checked with the next, before the model sees them. */
  #unchecked: string[] = []
  /** The settings files as `ConfigChange` hooks last accepted them, and those hooks. */
  #accepted: { files: Settings['files']; hooks: Hook[] } | null = null
  #lastBatch: string | undefined
  #isHalted = false
  #stopBlocks = { total: 0, idle: 0 }
  /** The hooks that run in the background, and whether each may still wake the agent. */
  readonly #background = new Map<Promise<Answer>, boolean>()
  /** What those hooks have for the user. It is logged with the next step. */
  readonly #lateNotices: EntryBody[] = []
  #wakes = 0
  #shouldWake = false

  constructor(private readonly options: SessionHooksOptions) {}

  get hasState(): boolean {
    const waiting = this.#background.size + this.#context.length + this.#lateNotices.length
    return waiting + (this.#accepted?.hooks.length ?? 0) > 0
  }

  /** A hook in the background has found something that the agent has not seen yet. */
  get shouldWake(): boolean {
    return this.#shouldWake
  }

  /** The user has stopped the agent. What the hooks find then waits for the next message. */
  cancelWake(): void {
    this.#shouldWake = false
    for (const answer of this.#background.keys()) this.#background.set(answer, false)
  }

  async has(event: HookEvent): Promise<boolean> {
    return (await this.#findHooks(event)).length > 0
  }

  async fire(event: HookEvent, request: SessionHookRequest): Promise<Answer> {
    const { project, journal } = this.options
    const { signal, subject, call, fields, variables, isShared } = request
    const due: Hook[] = []
    for (const hook of await this.#findHooks(event, subject, isShared)) {
      if (await this.#meetsCondition(hook, request)) due.push(hook)
    }
    if (due.length === 0 || signal.aborted) return emptyAnswer()
    for (const hook of due.filter(({ once }) => once)) this.#spent.add(hook)

    const run = (): Promise<Answer> => project.hooks.run(due, this.#buildCall(signal, fields, variables))
    const isJournalled = request.isJournalled && due.some(({ type }) => type === 'command')
    const command = due.flatMap((hook) => (hook.type === 'command' ? hook.command : [])).join('\n')
    const line = { kind: 'command', command, cwd: project.root } as const
    const answer = await (
      isJournalled ? journal.aroundHooks(call?.id ?? '', line, signal, run) : run()
    ).catch((error: unknown) => {
      if (signal.aborted) return emptyAnswer()
      throw error
    })
    const shown = [...answer.notices, ...(SHOWN_TO_USER.includes(event) ? answer.blocks : [])]
    for (const text of shown) await this.#showNotice(event, text)
    if (answer.halt) await this.#showNotice(event, answer.halt)
    for (const update of answer.updates) {
      await applyUpdate(update, this.options.permissions).catch((error: unknown) =>
        answer.blocks.push(`Its updatedPermissions could not be applied. ${errorMessage(error)}`),
      )
    }
    if (!call) this.#context.push(...answer.context)
    this.#isHalted ||= answer.halt !== undefined
    return answer
  }

  /** Throws `TurnBlocked` where a hook refuses the message, which then leaves the conversation. */
  async beginTurn(prompt: string | null, signal: AbortSignal): Promise<void> {
    const { role, recorder, project, activeSkills } = this.options
    const { id } = role.main
    const entries = recorder.log.path
    this.#isHalted = false
    this.#stopBlocks = { total: 0, idle: 0 }
    this.#wakes = prompt === null ? this.#wakes + Number(this.#shouldWake) : 0
    this.#shouldWake = false
    if (role.parentCall) {
      await this.fire('SubagentStart', { signal, subject: role.parentCall.agent })
      return
    }
    if (!project.hooks.hasBegun(id))
      await this.sessionStarted(latest(entries, 'assistant') ? 'resume' : 'startup', signal)
    // Hooks that were cut short run again with the next turn.
    if (!signal.aborted) project.hooks.begin(id, this.#buildCall(signal), () => activeSkills.hooks)
    const last = prompt === null ? undefined : latest(entries, 'user')
    const messages = entries.flatMap((entry) =>
      entry.type === 'user' && (entry === last || this.#unchecked.includes(entry.id)) ? entry : [],
    )
    if (messages.length === 0) return
    const { blocks, title } = await this.fire('UserPromptSubmit', {
      signal,
      fields: { prompt: messages.map(({ parts }) => joinText(parts)).join('\n\n') },
      isJournalled: true,
    })
    this.#unchecked = signal.aborted ? messages.map((message) => message.id) : []
    if (title?.trim()) await recorder.record({ type: 'title', title: title.trim().slice(0, 200) })
    if (blocks.length === 0 && this.#isHalted) throw new TurnBlocked()
    if (blocks.length === 0) return
    const text = blocks.join('\n')
    await recorder.append({ type: 'notice', source: 'UserPromptSubmit', text }, messages[0]?.parent)
    throw new TurnBlocked()
  }

  async sessionStarted(source: 'startup' | 'resume' | 'compact', signal: AbortSignal): Promise<void> {
    const { role, project, services, recorder } = this.options
    const { id, outputFolder } = role.main
    if (!role.takesUserMessages || !(await this.has('SessionStart'))) return
    const file = path.join(outputFolder, 'environment.sh')
    await makePrivateFolder(outputFolder)
    await writeFile(file, '', { mode: PRIVATE_FILE_MODE, flag: source === 'compact' ? 'a' : 'w' })
    project.hooks.environmentFiles.set(id, file)
    const model = await services.models.resolve(chosenModel(recorder.log.path))
    const request = { signal, subject: source, fields: { source, model }, isJournalled: true }
    await this.fire('SessionStart', { ...request, variables: { CLAUDE_ENV_FILE: file } })
  }

  /** Says whether a hook wants the agent to keep working. */
  async runStopHooks(message: string, hasActed: boolean, signal: AbortSignal): Promise<boolean> {
    const { role } = this.options
    const { stopEvent: event, stopFields } = role.hooks
    const { total, idle } = this.#stopBlocks
    const fields = {
      stop_hook_active: total + this.#wakes > 0,
      last_assistant_message: message,
      ...stopFields,
    }
    const subject = role.parentCall?.agent
    const { blocks, halt } = await this.fire(event, { signal, subject, fields, isJournalled: true })
    if (blocks.length === 0) return false
    if (halt !== undefined) throw new TurnBlocked()
    this.#stopBlocks = { total: total + 1, idle: hasActed ? 1 : idle + 1 }
    await this.#showNotice(event, blocks.join('\n'))
    if (this.#stopBlocks.idle > MAX_IDLE_BLOCKS) throw new TurnBlocked()
    this.#context.push(`A ${event} hook does not let you finish yet. Deal with this:\n${blocks.join('\n')}`)
    return true
  }

  /** Does not wait for the hooks or log their output, since the session may have closed by then. */
  notify(type: 'permission_prompt' | 'idle_prompt' | 'elicitation_dialog', message: string): void {
    const { project } = this.options
    const call = this.#buildCall(project.hooks.signal, { notification_type: type, message, title: 'Coppice' })
    void this.#findHooks('Notification', type).then((hooks) => project.hooks.run(hooks, call))
  }

  aroundElicitation(askUser: Elicit): Elicit {
    return withElicitationHooks(askUser, {
      fire: (event, fields, { server, isShared }, signal) =>
        this.fire(event, { signal, subject: server, fields, isShared }),
      showNotice: (event, text) => this.#showNotice(event, text),
    })
  }

  /** Throws `TurnBlocked` where a hook refuses a skill or an MCP prompt that the user has typed. */
  async beforeExpansion(name: string, args: string, prompt: string, signal: AbortSignal): Promise<void> {
    const fields = {
      expansion_type: name.startsWith('mcp__') ? 'mcp_prompt' : 'slash_command',
      command_name: name,
      command_args: args,
      prompt,
    }
    const { blocks } = await this.fire('UserPromptExpansion', { signal, subject: name, fields })
    if (blocks.length > 0) throw new TurnBlocked()
  }

  /** Context: what hooks have added for the next step. Throws `TurnBlocked` once a hook has ended the turn. */
  async takeContext(signal: AbortSignal): Promise<EntryBody[]> {
    await this.#afterBatch(signal)
    await this.#checkSettings(signal)
    if (this.#isHalted) throw new TurnBlocked()
    this.#shouldWake = false
    return [
      ...this.#lateNotices.splice(0),
      ...this.#context.splice(0).map((text) => contextEntry('hook', text)),
    ]
  }

  /** A hook in the background decides nothing, but the model gets what it says. */
  async #awaitAnswer(hook: HookWithType<'command'>, running: Promise<Answer>): Promise<void> {
    const { role, runner } = this.options
    this.#background.set(running, !role.isSingleTurn)
    const { context, notices, blocks } = await running
    const mayWake = this.#background.get(running)
    this.#background.delete(running)
    this.#context.push(...context, ...notices)
    if (!hook.asyncRewake || blocks.length === 0) return
    const opening = hook.rewakeMessage ?? `A ${hook.event} hook in the background reports this. Deal with it:`
    this.#context.push([opening, ...blocks].join('\n'))
    this.#lateNotices.push({
      type: 'notice',
      source: hook.event,
      text: hook.rewakeSummary ?? blocks.join('\n'),
    })
    if (!mayWake || this.#wakes >= MAX_WAKES) return
    this.#shouldWake = true
    await runner.wake().catch(logged('start a turn after a hook'))
  }

  async #afterBatch(signal: AbortSignal): Promise<void> {
    const entries = this.options.recorder.log.path
    const reply = latest(entries, 'assistant')
    if (!reply || reply.id === this.#lastBatch || !(await this.has('PostToolBatch'))) return
    this.#lastBatch = reply.id
    const since = entries.slice(entries.indexOf(reply))
    if (reply.calls.length === 0 || since.some(({ type }) => type === 'turn-end')) return
    const results = since.filter((entry) => entry.type === 'result')
    const calls = reply.calls.map((call) => ({
      tool_name: parseCall(call).name,
      tool_input: parseCall(call).input,
      tool_use_id: call.id,
      tool_response: joinText(results.find(({ callId }) => callId === call.id)?.parts ?? []),
    }))
    const { blocks } = await this.fire('PostToolBatch', { signal, fields: { tool_calls: calls } })
    this.#isHalted ||= blocks.length > 0
  }

  /** Coppice always follows the files as they are, so a change that a hook refuses stops the work instead. */
  async #checkSettings(signal: AbortSignal): Promise<void> {
    const { files } = this.options.project.settings
    const before = this.#accepted?.files ?? files
    const hashIn = (all: Settings['files'], name: string): string | undefined =>
      all.find(({ file }) => file === name)?.hash
    for (const { scope, file } of new Map([...before, ...files].map((one) => [one.file, one])).values()) {
      const source = CONFIG_SOURCES[scope]
      if (!source || hashIn(before, file) === hashIn(files, file)) continue
      const fields = { source, file_path: file }
      if ((await this.fire('ConfigChange', { signal, subject: source, fields })).blocks.length === 0) continue
      await this.#showNotice('ConfigChange', `Undo the change to ${file}, or start a new session.`)
      throw new TurnBlocked()
    }
    if (signal.aborted) return
    this.#accepted = null
    this.#accepted = { files, hooks: await this.#findHooks('ConfigChange') }
  }

  async #findHooks(event: HookEvent, subject?: string, isShared = false): Promise<Hook[]> {
    const fits = (hook: Hook): boolean => subject === undefined || matches(hook, subject)
    // A change must not get past a hook by removing that hook.
    if (event === 'ConfigChange' && this.#accepted) return this.#accepted.hooks.filter(fits)
    const { project, role, activeSkills } = this.options
    const own = isShared ? [] : [...activeSkills.hooks, ...role.hooks.extra()]
    const all = [...(await project.extensions.latest()).hooks, ...own]
    const selected = selectHooks(all, project.settings.extensions.hookScopes, event)
    return selected.filter((hook) => !this.#spent.has(hook) && fits(hook))
  }

  /** `if` is a permission rule, so it fits just the calls that it would deny. */
  async #meetsCondition({ if: text }: Hook, { call }: HookRequest): Promise<boolean> {
    if (text === undefined || !call) return text === undefined
    const { policy } = await this.options.permissions.access()
    const rule: Rule = { list: 'deny', text, scope: 'session', file: null }
    const decision = await decide(call, { ...policy, mode: 'bypassPermissions', rules: [rule] }, disk)
    return (
      decision.verdict !== 'allow' &&
      decision.concerns.some(({ reason }) => ['deny-rule', 'expansion', 'not-understood'].includes(reason))
    )
  }

  #buildCall(
    signal: AbortSignal,
    fields?: HookRequest['fields'],
    variables: HookCall['variables'] = {},
  ): HookCall {
    const { role, project, permissions, services, recorder } = this.options
    const model = chosenModel(recorder.log.path)
    const input = {
      session_id: role.main.id,
      cwd: project.root,
      permission_mode: permissions.mode,
      ...role.hooks.fields,
      ...fields,
    }
    return {
      input,
      variables,
      signal,
      writeTranscripts: () =>
        Promise.all(role.hooks.transcripts.map((one) => one.update())).catch(
          logged('write a transcript for hooks'),
        ),
      onBackground: (hook, answer) => void this.#awaitAnswer(hook, answer),
      async openModel(name) {
        const served = await findServedModel(name ?? undefined, model, services.models, signal)
        const opened = await (served ? services.models.open(served) : services.models.openSmall(model))
        return billed(opened, { role, project, services })
      },
    }
  }

  #showNotice(source: string, text: string): Promise<void> {
    return this.options.recorder.record({ type: 'notice', source, text })
  }
}
