import { readFileSync } from 'node:fs'
import path from 'node:path'
import { expect, onTestFinished, vi } from 'vitest'
import { ProjectSettings } from '../../src/main/settings/project-settings'
import type { Settings } from '../../src/main/settings/settings'
import type { SettingsFlags } from '../../src/main/settings/rows'
import { TrustStore } from '../../src/main/settings/trust'
import { StoragePaths } from '../../src/main/system/storage/paths'
import { scratchFolder } from './folder'
import { cleanEnvironment, writeFiles } from './scratch'

export const POLICY = 'policy/managed-settings.json'
export const LOCAL = 'app/.costrict/settings.local.json'
export const PROJECT = 'app/.costrict/settings.json'
export const USER = 'home/.costrict/settings.json'

type Files = Record<string, string | Buffer | object>

interface Options {
  flags?: SettingsFlags
  watch?: boolean
  root?: string
  origin?: string
  environment?: Record<string, string>
}

/** A home, a project and two policy folders side by side. Objects are written as JSON. */
export function settingsWorld(files: Files = {}, options: Options = {}) {
  const top = scratchFolder({ 'home/.keep': '', 'app/.keep': '' })
  const at = (name: string) => path.join(top, name)
  const read = (name: string) => readFileSync(at(name), 'utf8')
  const write = (more: Files) => {
    for (const [name, content] of Object.entries(more)) {
      const isRaw = typeof content === 'string' || Buffer.isBuffer(content)
      writeFiles(top, { [name]: isRaw ? content : JSON.stringify(content, null, 2) })
    }
  }
  const onChange = vi.fn()
  /** As after a restart. */
  const open = ({ flags, watch = false, root = 'app', origin = root, environment: more }: Options = {}) => {
    const environment = { ...cleanEnvironment(at('home')), ...more }
    const storage = new StoragePaths(environment)
    const settings = new ProjectSettings({
      root: at(root),
      origin: at(origin),
      storage,
      environment,
      policyFolders: [at('policy'), at('claude-policy')],
      trust: new TrustStore(storage.own('trust.json'), (file) => expect.fail(`${file} was set aside`)),
      watch,
      onChange,
    })
    if (flags) settings.setFlags(flags)
    onTestFinished(() => settings.close())
    return settings
  }
  write(files)
  return { at, read, write, open, onChange, settings: open(options) }
}

export const ruleTexts = ({ rules }: Settings, list: string) =>
  rules.filter((rule) => rule.list === list).map((rule) => rule.text)

export async function trustAll(settings: ProjectSettings): Promise<Settings> {
  await settings.trust((await settings.current()).untrusted.map((item) => item.id))
  return settings.current()
}
