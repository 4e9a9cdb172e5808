import { formatMention, relativeTo } from '../../ui/paths'
import { attachFiles } from '../session/attachments'
import { getPath } from './bridge'
import { getDraft, setDraft } from '../session/drafts'
import type { SessionRef } from '../session/sessions'
import { focusComposer } from './view'

/** An SVG is text to a model. */
function isImage({ type }: File): boolean {
  return type.startsWith('image/') && type !== 'image/svg+xml'
}

/** Images are attached to the session's message, and other files and folders are mentioned in it. */
export function addToMessage({ root, sessionId }: SessionRef, files: readonly File[]): void {
  const paths = files.flatMap((file) => (isImage(file) ? [] : getPath(file) || []))
  const draft = getDraft(sessionId)
  const mentions = paths.map((path) => `${formatMention(path === root ? '.' : relativeTo(root, path))} `)
  if (paths.length > 0) setDraft(sessionId, `${draft}${/\S$/.test(draft) ? ' ' : ''}${mentions.join('')}`)
  void attachFiles(sessionId, files.filter(isImage))
  focusComposer()
}
