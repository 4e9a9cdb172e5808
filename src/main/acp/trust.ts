import type { PermissionOption } from '@agentclientprotocol/sdk'
import type { ProjectStatus } from '#contract/app-state'
import type { EngineClient } from '#contract/engine-client'
import { TRUST_KINDS, TRUST_MEANING } from '#contract/permission-text'
import { UsageError } from '../cli/messages'
import { type Editor, markdown, verbatim } from './editor'

const OPTIONS: PermissionOption[] = [
  { optionId: 'trust', name: 'Trust', kind: 'allow_always' },
  { optionId: 'deny', name: 'Not now', kind: 'reject_once' },
]

function describeTrust({ trusted, untrusted }: ProjectStatus): string {
  if (trusted)
    return 'These settings are new since you trusted this folder. They are ignored until you trust them:'
  const more =
    untrusted.length > 0 ? 'Trusting it also turns on:' : 'The folder’s settings turn on nothing else.'
  return `${TRUST_MEANING} Continue only if you know where the folder came from.\n\n${more}`
}

/** Asks the editor's user to trust a folder, or what has been added to its settings since. */
export class Trust {
  /** The ids of the items that the user has left off in a trusted folder. They are not asked about again. */
  readonly #declined = new Set<string>()

  constructor(private readonly engine: EngineClient) {}

  /** Rejects unless the folder is trusted afterwards. */
  async require(editor: Editor, signal: AbortSignal): Promise<void> {
    const { root, cwd } = editor
    const status = await this.engine.invoke('project.status', { root })
    const items = status.untrusted.map(({ id }) => id)
    if (status.trusted && items.every((id) => this.#declined.has(id))) return

    const list = status.untrusted
      .map(({ kind, file, text, lines = [text] }) =>
        [`${TRUST_KINDS[kind]} (${file})`, ...lines].join('\n  '),
      )
      .join('\n')
    const title = status.trusted ? `Trust the new settings of ${cwd}?` : `Trust the folder ${cwd}?`
    const content = [markdown(describeTrust(status)), ...(list ? [verbatim(list)] : [])]
    const chosen = await editor.ask({ title, kind: 'other', content }, OPTIONS, signal)
    if (chosen === 'trust') return this.engine.invoke('project.trust', { root, items })
    if (!status.trusted)
      throw new UsageError(
        `Nothing was run, because ${cwd} is not trusted. Try again and choose Trust, or trust it in Coppice’s window.`,
      )
    if (chosen) for (const id of items) this.#declined.add(id)
  }
}
