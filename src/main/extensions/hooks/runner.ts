import { z } from 'zod'
import type { HookRun } from '#contract/extensions'
import { errorMessage } from '#contract/errors'
import system from '#resources/prompts/prompt-hook.md?raw'
import type { Model } from '../../agent/model'
import { sendSideRequest } from '../../agent/side-request'
import { matchesWildcards } from '../../permissions/rules/wildcards'
import type { Settings } from '../../settings/settings'
import type { Processes } from '../../system/process/processes'
import { findProgram } from '../../system/process/programs'
import { runWithInput } from '../../system/process/run-program'
import type { Secrets } from '../../system/secrets/secrets'
import type { Shell } from '../../system/shell/shell'
import { shellInvocation } from '../../system/shell/shell-invocation'
import type { Environment } from '../../system/shell/variables'
import { optionVariable } from '../plugins/options'
import { fillVariables } from '../words'
import { type Answer, parseAnswer, type Reply, emptyAnswer, mergeAnswers } from './answers'
import { selectHooks, type Hook, matches, describeHook } from './hook'

const DEFAULT_SECONDS = { command: 600, http: 600, prompt: 30, SessionEnd: 1.5 }
const KEPT_RUNS = 5
const SHOWN_CHARACTERS = { output: 2000, name: 80 }

interface HookRunnerOptions {
  root: string
  processes: Processes
  secrets: Secrets
  fetch: typeof fetch
  environment: () => Promise<Environment>
  shell: () => Promise<Shell>
  settings: () => Settings
  hooks(): Promise<Hook[]>
  onRun(): void
}

export interface HookCall {
  input: Record<string, unknown>
  /** Added to a command's environment. */
  variables: Environment
  signal: AbortSignal
  /** `null` for the small model. */
  openModel: (name: string | null) => Promise<Model>
  /** Brings the files that the input names up to date. Never rejects. */
  writeTranscripts: () => Promise<unknown>
  /** Gets a hook that has started in the background, with the answer to come. */
  onBackground?: (hook: HookWithType<'command'>, answer: Promise<Answer>) => void
}

/** A call to one hook, whose input is JSON text. */
type Run = Omit<HookCall, 'input'> & { input: string; limitMs: number }
export type HookWithType<Type extends Hook['type']> = Extract<Hook, { type: Type }>
const verdictSchema = z.object({ ok: z.boolean(), reason: z.string().optional() })

function identifyHook(hook: Hook): string {
  const { event, origin, variables } = hook
  return JSON.stringify([event, describeHook(hook), origin.plugin, variables.CLAUDE_PROJECT_DIR])
}

/** Runs one project's hooks, and remembers how the latest runs went. */
export class HookRunner {
  /** By session id: what its SessionStart hooks have written for its commands. */
  readonly environmentFiles = new Map<string, string>()
  readonly #runs = new Map<string, HookRun[]>()
  readonly #endings = new Map<string, (reason: string) => Promise<unknown>>()
  readonly #closing = new AbortController()

  constructor(private readonly options: HookRunnerOptions) {}

  recentRuns(hook: Hook): HookRun[] {
    return this.#runs.get(identifyHook(hook)) ?? []
  }

  /** Runs the hooks concurrently, and each command or address only once. Never rejects. */
  async run(hooks: readonly Hook[], call: HookCall): Promise<Answer> {
    const distinct = [...new Map(hooks.map((hook) => [identifyHook(hook), hook])).values()]
    if (distinct.length > 0) await call.writeTranscripts()
    const answers = distinct.map(async (hook) => {
      if (hook.type !== 'command' || !(hook.async || hook.asyncRewake)) return this.#runOne(hook, call)
      const answer = this.#runOne(hook, { ...call, signal: this.#closing.signal })
      call.onBackground?.(hook, answer)
      return emptyAnswer()
    })
    return mergeAnswers(await Promise.all(answers))
  }

  /** Aborts when the project closes. */
  get signal(): AbortSignal {
    return this.#closing.signal
  }

  /** A hidden session is closed and opened again freely, so for hooks a session lasts from its first turn to `end`. */
  hasBegun(sessionId: string): boolean {
    return this.#endings.has(sessionId)
  }

  /** `ownHooks` gives the hooks that only this session has. */
  begin(sessionId: string, call: HookCall, ownHooks: () => Hook[]): void {
    this.#endings.set(sessionId, async (reason) => {
      const hooks = selectHooks(
        [...(await this.options.hooks()), ...ownHooks()],
        this.options.settings().extensions.hookScopes,
        'SessionEnd',
      )
      return this.run(
        hooks.filter((hook) => matches(hook, reason)),
        { ...call, input: { ...call.input, reason }, signal: this.signal },
      )
    })
  }

  async end(sessionId: string, reason: 'clear' | 'other'): Promise<void> {
    const ending = this.#endings.get(sessionId)
    this.#endings.delete(sessionId)
    await ending?.(reason)
  }

  async close(): Promise<void> {
    await Promise.all([...this.#endings.keys()].map((id) => this.end(id, 'other')))
    this.#closing.abort()
  }

  async #runOne(hook: Hook, call: HookCall): Promise<Answer> {
    if (hook.type === 'unusable') {
      // The model cannot fix the hook, so the turn ends.
      const isStop = hook.event === 'Stop' || hook.event === 'SubagentStop'
      return { ...emptyAnswer(), blocks: [hook.cause], halt: isStop ? hook.cause : undefined }
    }
    const { secrets } = this.options
    const at = Date.now()
    const limitMs =
      1000 * (hook.timeout ?? DEFAULT_SECONDS[hook.event === 'SessionEnd' ? hook.event : hook.type])
    const input = secrets.conceal(JSON.stringify({ ...call.input, hook_event_name: hook.event }))
    const run = { ...call, input, limitMs }
    const running =
      hook.type === 'command'
        ? this.#command(hook, run)
        : hook.type === 'http'
          ? this.#post(hook, run)
          : this.#prompt(hook, run)
    const { code, output, errors } = await running.catch((error: unknown): Reply => ({
      code: null,
      output: '',
      errors: errorMessage(error),
    }))
    const reply = { code, output: secrets.conceal(output), errors: secrets.conceal(errors) }
    const answer = parseAnswer(hook.event, describeHook(hook).slice(0, SHOWN_CHARACTERS.name), reply)
    const record: HookRun = {
      at,
      durationMs: Date.now() - at,
      outcome:
        answer.blocks.length > 0 || answer.halt !== undefined ? 'blocked' : code === 0 ? 'passed' : 'failed',
      exitCode: hook.type === 'command' ? code : null,
      output: (reply.output + reply.errors).trim().slice(-SHOWN_CHARACTERS.output),
    }
    this.#runs.set(identifyHook(hook), [record, ...this.recentRuns(hook)].slice(0, KEPT_RUNS))
    this.options.onRun()
    return call.signal.aborted ? emptyAnswer() : answer
  }

  async #environment(hook: Hook, { variables }: Run): Promise<Environment> {
    const { root, environment, settings } = this.options
    return {
      ...(await environment()),
      ...settings().env,
      CLAUDE_PROJECT_DIR: root,
      COSTRICT_PROJECT_DIR: root,
      ...hook.variables,
      ...variables,
    }
  }

  async #command(hook: HookWithType<'command'>, run: Run): Promise<Reply> {
    const { root, processes } = this.options
    const environment = await this.#environment(hook, run)
    const { file, args, variables } = await this.#invocation(hook, environment)
    const cwd = hook.variables.CLAUDE_PROJECT_DIR ?? root
    const launch = { file, args, cwd, environment: { ...environment, ...variables } }
    return runWithInput(processes, launch, `${run.input}\n`, { limitMs: run.limitMs, signal: run.signal })
  }

  /** A shell fills in variables itself, and so keeps their values apart from code. */
  async #invocation(
    { command, args, shell: wanted, variables }: HookWithType<'command'>,
    environment: Environment,
  ): Promise<{ file: string; args: string[]; variables?: Environment }> {
    const fill = (text: string): string => fillVariables(text, environment)
    if (args) return { file: fill(command), args: args.map(fill) }
    const line = command.replace(/\$\{user_config\.(\w+)\}/g, (whole, key: string) =>
      optionVariable(key) in variables ? `\${${optionVariable(key)}}` : whole,
    )
    if (wanted !== 'powershell') return shellInvocation(await this.options.shell(), line)
    const find = (name: string): Promise<string | null> => findProgram(name, environment, this.options.root)
    const file = (await find('pwsh')) ?? (await find('powershell'))
    if (!file) throw new Error('It needs PowerShell. Install that, and put pwsh on the PATH.')
    const script = line.replace(/\$\{((?:CLAUDE|COSTRICT)_\w+)\}/g, '$${env:$1}')
    // PowerShell would turn a script's or program's exit code 2 into 1.
    const ending = 'if (-not $?) { if ($LASTEXITCODE) { exit $LASTEXITCODE } else { exit 1 } }'
    return { file, args: ['-NoProfile', '-NonInteractive', '-Command', `${script}\n${ending}`] }
  }

  async #post(hook: HookWithType<'http'>, run: Run): Promise<Reply> {
    const { hookUrls, hookVariables } = this.options.settings().extensions
    if (hookUrls && !hookUrls.some((pattern) => matchesWildcards(pattern, hook.url)))
      throw new Error('allowedHttpHookUrls does not list its address.')
    const environment = await this.#environment(hook, run)
    const readVariable = (name: string): string =>
      (hook.allowedEnvVars?.includes(name) && (hookVariables?.includes(name) ?? true) && environment[name]) ||
      ''
    const headers = Object.entries(hook.headers ?? {}).map(([name, value]): [string, string] => [
      name,
      value.replace(/\$\{(\w+)\}|\$(\w+)/g, (_, braced?: string, bare?: string) =>
        readVariable(braced ?? bare ?? ''),
      ),
    ])
    const response = await this.options.fetch(hook.url, {
      method: 'POST',
      headers: { 'content-type': 'application/json', ...Object.fromEntries(headers) },
      body: run.input,
      redirect: 'manual',
      signal: AbortSignal.any([run.signal, AbortSignal.timeout(run.limitMs)]),
    })
    const output = await response.text()
    if (!response.ok) throw new Error(`HTTP ${response.status}`)
    return { code: 0, output, errors: '' }
  }

  async #prompt(hook: HookWithType<'prompt'>, { input, limitMs, signal, openModel }: Run): Promise<Reply> {
    const answer = await sendSideRequest({
      openModel: () => openModel(hook.model ?? null),
      system,
      text: hook.prompt.includes('$ARGUMENTS')
        ? hook.prompt.replaceAll('$ARGUMENTS', () => input)
        : `${hook.prompt}\n\n${input}`,
      attempts: 2,
      signal: AbortSignal.any([signal, AbortSignal.timeout(limitMs)]),
    })
    if (!answer.ok) throw new Error(`The model gave no answer. ${answer.failure.detail}`)
    const { ok, reason = '' } = verdictSchema.parse(JSON.parse(answer.text))
    return { code: ok ? 0 : 2, output: '', errors: ok ? '' : reason }
  }
}
