import { create } from 'zustand'
import type { AppState, Preferences } from '#contract/app-state'
import type { CommandInput } from '#contract/commands'
import { type Reply, request } from './bridge'
import { perform } from './refusals'

/** A mirror of main's state. These first values are replaced before anything is drawn. */
export const useApp = create<AppState>(() => ({
  projects: [],
  activeRoot: null,
  recent: [],
  model: { ready: false, baseUrl: '', model: '', key: 'none' },
  preferences: { theme: 'system', language: 'system' },
  language: 'en',
  platform: 'linux',
  notices: [],
}))

export function setPreferences(change: Partial<Preferences>): void {
  void perform('app.setPreferences', { ...useApp.getState().preferences, ...change })
}

export function dismissNotice(id: string): void {
  void perform('app.dismissNotice', { id })
}

export function openLink(url: string): void {
  void perform('app.openLink', { url })
}

export async function copyText(text: string): Promise<boolean> {
  return (await perform('app.copy', { text })).ok
}

export async function changeModel<Name extends 'model.save' | 'model.import'>(
  name: Name,
  input: CommandInput<Name>,
): Promise<Reply<'model.save'>> {
  const reply = await request<'model.save' | 'model.import'>(name, input)
  if (reply.ok) useApp.setState({ model: reply.value })
  return reply
}

/** How this platform writes Ctrl/Cmd with a key. */
export function shortcutLabel(key: string): string {
  return useApp.getState().platform === 'mac' ? `⌘${key.replace('Shift ', '⇧')}` : `Ctrl ${key}`
}
