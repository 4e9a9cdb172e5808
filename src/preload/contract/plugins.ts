import { z } from 'zod'
import { command, project } from './command'
import type { ExtensionProblem, Listing } from './extensions'

export const PLUGIN_PARTS = [
  'skills',
  'commands',
  'agents',
  'hooks',
  'mcpServers',
  'languageServers',
] as const

/** A field of a plugin's `userConfig`. */
export interface PluginOption {
  key: string
  type: 'string' | 'number' | 'boolean' | 'directory' | 'file'
  title: string
  description: string
  isRequired: boolean
  /** The value is kept in the keychain, and never leaves the engine. */
  isSensitive: boolean
  /** The value is a list, with one member on each line. */
  isList: boolean
  min?: number
  max?: number
  /** Empty for a sensitive option. */
  value: string
  isSet: boolean
}

export interface PluginView {
  id: string
  name: string
  description: string
  version: string
  /** Empty for a plugin that the settings turn on, but that is not installed. */
  folder: string
  isOn: boolean
  /** The policy or a flag decides. */
  isFixed: boolean
  /** It was added in Coppice, and so can be removed there. */
  isAdded: boolean
  /** The marketplace that can update it. */
  marketplace: string | null
  /** For a plugin that was added by its git address: adding that again updates it. */
  address: string | null
  parts: (typeof PLUGIN_PARTS)[number][]
  options: PluginOption[]
  problems: ExtensionProblem[]
}

/** What a plugin's files hold. Reading them runs nothing. */
export interface PluginContents {
  skills: string[]
  agents: string[]
  /** All that runs code, or grants something, once the plugin is on. */
  runs: {
    kind: 'hook' | 'mcpServer' | 'languageServer' | 'program' | 'skillCommand' | 'allowedTools'
    text: string
  }[]
  folder: string
  problems: ExtensionProblem[]
}

/** A plugin that has been downloaded, and is not installed yet. */
export interface PluginPreview extends PluginContents {
  /** Names this very download. */
  token: string
  id: string
  description: string
  version: string
  source: string
  /** `none`: the installed files are the same. */
  change: 'install' | 'update' | 'none'
}

export interface MarketplaceView {
  name: string
  source: string
  /** Added in Coppice, known to CSC or Claude Code, named by a settings file, or offered by Coppice. */
  origin: 'added' | 'imported' | 'settings' | 'suggested'
  /** `null` until its list has been downloaded. */
  plugins: { name: string; description: string; keywords: string[] }[] | null
}

export interface PluginActivity {
  step: 'marketplace' | 'plugin' | 'copy' | 'packages'
  /** The address or name that the step is about. */
  subject: string
}

const plugin = project.extend({ id: z.string() })
const marketplace = project.extend({ name: z.string() })
const source = project.extend({ source: z.string().trim().min(1).max(2000) })

export const pluginCommands = {
  'plugins.list': command(project).returns<Listing<PluginView>>(),
  /** From a folder or a git address. It stays off until it is turned on. */
  'plugins.add': command(source).returns<void>(),
  'plugins.setOn': command(plugin.extend({ isOn: z.boolean() })).returns<void>(),
  'plugins.remove': command(plugin).returns<void>(),
  'plugins.inspect': command(plugin).returns<PluginContents>(),
  /** Sets the given options, and unsets those that are empty. `false` where a secret lasts only until Coppice quits. */
  'plugins.setOptions': command(
    plugin.extend({ values: z.record(z.string(), z.string().max(10_000)) }),
  ).returns<boolean>(),
  /** Downloads `NAME@MARKETPLACE`. For an installed plugin, it refreshes the marketplace first. */
  'plugins.preview': command(plugin).returns<PluginPreview>(),
  /** Installs exactly the files that the preview was about. A new plugin is turned on. */
  'plugins.install': command(project.extend({ token: z.string() })).returns<void>(),
  /** Stops the running download, and discards a preview. */
  'plugins.cancel': command(project).returns<void>(),
  /** The running download. `extensions-changed` tells of each new step. */
  'plugins.activity': command(project).returns<PluginActivity | null>(),
  /** Downloads nothing. */
  'marketplaces.list': command(project).returns<Listing<MarketplaceView>>(),
  /** Gives the marketplace's name. A source that holds only a plugin is added as with `plugins.add`, and gives `null`. */
  'marketplaces.add': command(source).returns<string | null>(),
  'marketplaces.refresh': command(marketplace).returns<void>(),
  /** Its installed plugins stay. */
  'marketplaces.remove': command(marketplace).returns<void>(),
}
