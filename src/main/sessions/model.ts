import type { Effort } from '#contract/messages'
import { findWindow, maxResultTokens } from '../agent/compaction/budget'
import type { Model } from '../agent/model'
import { chosenModel, latest } from '../history/queries'
import type { KnownModel } from '../models/catalogue/known-model'
import { requireAvailable } from '../settings/turn-checks'
import type { ActiveSkills } from './active-skills'
import type { SessionServices, SettingsSource } from './dependencies'
import type { Recorder } from './recorder'

interface SessionModelOptions {
  recorder: Recorder
  project: SettingsSource
  services: Pick<SessionServices, 'models'>
  activeSkills: ActiveSkills
}

/** Which model a session uses, with what effort, and how large the model's window is. */
export class SessionModel {
  #window: number | null = null
  #scale = 1

  constructor(private readonly options: SessionModelOptions) {}

  /** As of the last request. */
  get window(): number | null {
    return this.#window
  }

  get resultTokens(): number {
    return maxResultTokens(this.#window, this.#scale)
  }

  get effort(): Effort | undefined {
    const fromSkill = this.options.activeSkills.all.findLast(({ effort }) => effort)?.effort
    return fromSkill ?? latest(this.options.recorder.log.path, 'effort')?.effort ?? undefined
  }

  /** Opens the active skill's model, or else the session's, or else the default one. */
  async open(): Promise<KnownModel> {
    const { recorder, services, project } = this.options
    const fromSkill = this.options.activeSkills.all.findLast(({ model }) => model)?.model
    const model = await services.models.open(fromSkill ?? chosenModel(recorder.log.path))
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
    this.#window = findWindow(this.options.recorder.log.entries, model)
    this.#scale = scale
  }
}
