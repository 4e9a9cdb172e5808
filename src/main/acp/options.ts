import type { SessionConfigOption, SessionModeState } from '@agentclientprotocol/sdk'
import type { EngineClient } from '#contract/engine-client'
import type { Launch } from '#contract/launch'
import type { Effort } from '#contract/messages'
import type { ProviderList } from '#contract/model-commands'
import { EFFORT_NAMES, parseEffort } from '#contract/model-options'
import {
  chooseModel,
  formatModelRef,
  type ModelChoice,
  NO_MODEL_CHOICE,
  resolveChoice,
} from '#contract/model-refs'
import { MODE_MEANINGS, MODE_NAMES } from '#contract/permission-text'
import { type ChosenMode, chosenModeSchema, type Mode } from '#contract/permissions'
import { UsageError } from '../cli/messages'
import type { SessionAddress } from '../cli/report'
import { waitFor } from '../system/waiting'
import type { SessionView } from './feed'

/** A provider that takes longer to list its models does not hold up a new session. */
const MODEL_LIST_MS = 1500

/** What the editor's pickers show: the mode, the model and the reasoning effort. */
export class SessionOptions {
  #mode: Mode = 'default'
  #modes: ChosenMode[] = []
  #model: ModelChoice
  #effort: Effort | null
  #providers: ProviderList = { providers: [], defaultProvider: null }
  /** By provider. */
  readonly #listed = new Map<string, string[]>()

  constructor(
    private readonly engine: EngineClient,
    private readonly launch: Launch,
  ) {
    this.#model = chooseModel(NO_MODEL_CHOICE, launch.model ?? '')
    this.#effort = launch.effort ?? null
  }

  /** For a session that has not started. */
  async loadDefaults(root: string): Promise<void> {
    const { trusted } = await this.engine.invoke('project.status', { root })
    if (trusted) {
      const { defaultMode, disabledModes } = await this.engine.invoke('project.settings', { root })
      this.#mode = defaultMode
      this.#modes = chosenModeSchema.options.filter((mode) => !disabledModes.includes(mode))
    } else {
      const { mode, modes } = await this.engine.invoke('permissions.defaultMode', {})
      this.#mode = this.launch.options.permissionMode ?? mode
      this.#modes = modes
    }
  }

  async loadModels(): Promise<void> {
    this.#providers = await this.engine.invoke('provider.list', {})
    const listing = this.#providers.providers.map(async ({ name }) =>
      this.#listed.set(name, (await this.engine.invoke('provider.models', { provider: name })).models),
    )
    await waitFor(Promise.allSettled(listing), MODEL_LIST_MS)
  }

  follow({ state, transcript }: SessionView): void {
    this.#mode = state.mode
    this.#modes = state.modes
    this.#model = transcript.modelChoice
    this.#effort = transcript.effort
  }

  /** `apply` makes the choice in the session, whose events then show it. `show` is for a session that has not started. */
  parseChoice(id: string, value: string): { apply: (at: SessionAddress) => Promise<void>; show: () => void } {
    const { engine } = this
    const mode = this.#modes.find((one) => one === value)
    const effort = parseEffort(value)
    if (id === 'mode' && mode)
      return {
        apply: (at) => engine.invoke('permissions.setMode', { ...at, mode }),
        show: () => (this.#mode = mode),
      }
    // A mode that only a flag or a setting can turn on is listed while it is on.
    if (id === 'mode' && value === this.#mode) return { apply: async () => {}, show: () => {} }
    if (id === 'model' && value.trim())
      return {
        apply: (at) => engine.invoke('session.setModel', { ...at, model: value }),
        show: () => (this.#model = chooseModel(this.#model, value)),
      }
    if (id === 'effort' && effort !== undefined)
      return {
        apply: (at) => engine.invoke('session.setEffort', { ...at, effort }),
        show: () => (this.#effort = effort),
      }
    throw new UsageError(`The ${id} cannot be set to "${value}". Choose one of the listed values.`)
  }

  get modes(): SessionModeState {
    return {
      currentModeId: this.#mode,
      availableModes: [...new Set([...this.#modes, this.#mode])].map((id) => ({
        id,
        name: MODE_NAMES[id],
        description: MODE_MEANINGS[id],
      })),
    }
  }

  get configOptions(): SessionConfigOption[] {
    const { currentModeId, availableModes } = this.modes
    return [
      {
        id: 'mode',
        name: 'Mode',
        category: 'mode',
        type: 'select',
        currentValue: currentModeId,
        options: availableModes.map(({ id, ...words }) => ({ value: id, ...words })),
      },
      ...this.#describeModels(),
      {
        id: 'effort',
        name: 'Reasoning effort',
        category: 'thought_level',
        type: 'select',
        currentValue: this.#effort ?? 'auto',
        options: EFFORT_NAMES.map((name) => ({ value: name, name })),
      },
    ]
  }

  #describeModels(): SessionConfigOption[] {
    const current = resolveChoice(this.#model, this.#providers)
    if (!current.name) return []
    const offered = this.#providers.providers.flatMap(({ name, model, favourites }) =>
      [model, ...favourites, ...(this.#listed.get(name) ?? [])].map((id) => ({ name, model: id })),
    )
    const options = new Map(
      [...offered, current].map(({ name, model }) => {
        const value = formatModelRef(name, model)
        return [value, { value, name: model || value, description: name }]
      }),
    )
    const currentValue = formatModelRef(current.name, current.model)
    return [
      {
        id: 'model',
        name: 'Model',
        category: 'model',
        type: 'select',
        currentValue,
        options: [...options.values()],
      },
    ]
  }
}
