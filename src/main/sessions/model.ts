import type { Effort } from '#contract/messages'
import { findWindow, maxResultTokens } from '../agent/compaction/budget'
import type { Model } from '../agent/model'
import type { Skill } from '../extensions/skills/skill'
import { chosenModel, latest } from '../history/queries'
import type { SessionLog } from '../history/session-log'
import type { KnownModel } from '../models/catalogue/known-model'
import type { ModelProfiles } from '../models/profiles/profiles'
import { requireAvailable } from '../settings/turn-checks'
import type { SettingsSource } from './dependencies'

interface SessionModelOptions {
  log: SessionLog
  project: SettingsSource
  models: ModelProfiles
  activeSkills(): readonly Skill[]
}

/** Which model a session uses, with what effort, and how large the model's window is. */
export class SessionModel {
  readonly #options: SessionModelOptions
  #window: number | null = null
  #scale = 1

  constructor(options: SessionModelOptions) {
    this.#options = options
  }

  /** As of the last request. */
  get window(): number | null {
    return this.#window
  }

  get resultTokens(): number {
    return maxResultTokens(this.#window, this.#scale)
  }

  get effort(): Effort | undefined {
    const fromSkill = this.#options.activeSkills().findLast(({ effort }) => effort)?.effort
    return fromSkill ?? latest(this.#options.log.path, 'effort')?.effort ?? undefined
  }

  /** Opens the active skill's model, or else the session's, or else the default one. */
  async open(): Promise<KnownModel> {
    const { log, models, project } = this.#options
    const fromSkill = this.#options.activeSkills().findLast(({ model }) => model)?.model
    const model = await models.open(fromSkill ?? chosenModel(log.path))
    requireAvailable(model.id, project.settings)
    return model
  }

  /** `null` where no model can be opened. The next request reports the reason. */
  tryOpen(): Promise<KnownModel | null> {
    return this.open().catch(() => null)
  }

  /** Mentioned files are read before the turn's first request, and have to fit the window too. */
  async refreshWindow(): Promise<void> {
    const model = await this.tryOpen()
    if (model) this.noteWindow(model, this.#scale)
  }

  /** `scale` is the server's count of tokens for each one that Coppice estimates. */
  noteWindow(model: Model, scale: number): void {
    this.#window = findWindow(this.#options.log.entries, model)
    this.#scale = scale
  }
}
