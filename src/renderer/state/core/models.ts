import type { CommandInput } from '#contract/commands'
import type { Effort } from '#contract/messages'
import { useApp } from './app-state'
import { type Reply, request } from './bridge'
import { perform } from './refusals'
import type { SessionRef } from '../session/sessions'

export function setSessionEffort(session: SessionRef, effort: Effort | null): void {
  void perform('session.setEffort', { ...session, effort })
}

export function checkModel(input: CommandInput<'model.check'>): Promise<Reply<'model.check'>> {
  return request('model.check', input)
}

export function stopCheck(): void {
  void request('model.stopCheck', {})
}

export async function importModel(id: string): Promise<Reply<'model.import'>> {
  const reply = await request('model.import', { id })
  if (reply.ok) useApp.setState({ model: reply.value })
  return reply
}
