import type { PanelAction } from '#contract/preview'
import { perform } from '../../state/core/refusals'
import type { SessionRef } from '../../state/session/sessions'

export function act(session: SessionRef, action: PanelAction): void {
  void perform('preview.act', { ...session, action })
}

/** The host and port of an address, or nothing where it has none. */
export function nameSite(url: string): string {
  return URL.parse(url)?.host ?? ''
}
