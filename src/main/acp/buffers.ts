import type { ToolCallContent } from '@agentclientprotocol/sdk'
import type { EngineClient } from '#contract/engine-client'
import { movedInto, shownPath } from '../system/fs/paths'
import { waitFor } from '../system/waiting'
import type { Editor } from './editor'

/** An editor that takes longer to answer does not hold up the work. */
const READ_MS = 2000

/** Editors differ in whether they keep a byte order mark, CRLF and the last line break. */
function normalise(text: string): string {
  return text
    .replace(/^\uFEFF/, '')
    .replaceAll('\r\n', '\n')
    .replace(/\n$/, '')
}

/** Finds the edited files that have unsaved changes in the editor. Coppice writes to the disk, and never to a buffer. */
export class Buffers {
  /** By file: the texts that it has had in this turn. A buffer with one of them has only not been reloaded yet. */
  readonly #versions = new Map<string, Set<string>>()

  constructor(
    private readonly engine: EngineClient,
    private readonly editor: Editor,
  ) {}

  noteEdits(content: ToolCallContent[] = []): void {
    for (const diff of content) {
      if (diff.type !== 'diff') continue
      const versions = this.#versions.get(diff.path) ?? new Set()
      this.#versions.set(diff.path, versions.add(normalise(diff.oldText ?? '')).add(normalise(diff.newText)))
    }
  }

  /** Of the files that the turn has edited. */
  async takeUnsaved(): Promise<string[]> {
    const unsaved = await this.findUnsaved([...this.#versions.keys()])
    this.#versions.clear()
    return unsaved
  }

  async findUnsaved(files: string[]): Promise<string[]> {
    const unsaved: string[] = []
    if (!this.editor.peer.capabilities.fs?.readTextFile) return unsaved
    // A file that does not exist, or that the editor will not read, has no buffer to lose.
    const checks = files.map(async (file) => (await this.#isUnsaved(file)) && unsaved.push(file))
    await waitFor(Promise.allSettled(checks), READ_MS)
    return files.filter((file) => unsaved.includes(file))
  }

  async #isUnsaved(file: string): Promise<boolean> {
    const { peer, sessionId, root, cwd } = this.editor
    const saved = await this.engine.invoke('files.read', {
      root,
      sessionId,
      path: shownPath(root, movedInto(root, cwd, file)),
    })
    if (saved.kind !== 'text') return false
    const { content } = await peer.client.request('fs/read_text_file', { sessionId, path: file })
    const text = normalise(content)
    return text !== normalise(saved.text) && !this.#versions.get(file)?.has(text)
  }
}
