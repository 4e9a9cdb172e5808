/** Hooks or servers as a plugin's file holds them, with the plugin's variables filled in. */
export interface Declared {
  file: string
  /** Hook groups by event, or definitions by name. Whoever uses them checks them. */
  value: Record<string, unknown>
}

/** A plugin that is turned on. All paths are absolute. */
export interface Plugin {
  name: string
  root: string
  /** `CLAUDE_PLUGIN_ROOT`, `CLAUDE_PLUGIN_DATA` and `user_config.KEY`, for `${…}` in its texts. */
  variables: Record<string, string>
  /** Folders, or single definitions. */
  skills: string[]
  commands: string[]
  agents: string[]
  hooks: Declared[]
  mcpServers: Declared[]
  languageServers: Declared[]
}
