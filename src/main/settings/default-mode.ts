import { type ChosenMode, chosenModeSchema, type DefaultModeView } from '#contract/permissions'
import { CommandError } from '#contract/errors'
import { Merged } from './entries'
import { ownPlaces, savingPlace } from './places'
import type { ProjectSettingsOptions } from './project-settings'
import { DEFAULT_MODE, findDisabledModes } from './mode-settings'
import { Sources } from './sources'
import { editSettings } from './write-settings'

export type UserSettingsOptions = Pick<ProjectSettingsOptions, 'storage' | 'environment' | 'policyFolders'>

/** The mode that sessions start in, by the user's settings and the policy. No project needs to be open. */
export async function readDefaultMode(options: UserSettingsOptions): Promise<DefaultModeView> {
  const { storage, environment, policyFolders } = options
  const root = storage.userHome
  const places = ownPlaces({ root, origin: root }, storage, environment).filter(
    ({ scope }) => scope === 'user',
  )
  const merged = new Merged(await new Sources(root, policyFolders, places).read())
  const disabled = findDisabledModes(merged)
  const [entry] = merged.entries(DEFAULT_MODE)
  return {
    mode: entry && !disabled.includes(entry.value) ? entry.value : 'default',
    modes: chosenModeSchema.options.filter((mode) => !disabled.includes(mode)),
    isFixed: entry?.place.scope === 'managed',
  }
}

export async function saveDefaultMode(options: UserSettingsOptions, mode: ChosenMode): Promise<void> {
  const { storage } = options
  const { modes, isFixed } = await readDefaultMode(options)
  if (isFixed || !modes.includes(mode)) throw new CommandError('set-by-policy', DEFAULT_MODE.name)
  const root = storage.userHome
  await editSettings(savingPlace('user', root, storage), { root, storage }, (json) =>
    json.set(DEFAULT_MODE.name.split('.'), mode),
  )
}
