import { type ContextMenuParams, Menu } from 'electron'
import type { Words } from './words'

/** Electron has no menu of its own for a right click on text. */
export function showTextMenu(
  words: Words,
  { isEditable, selectionText, editFlags }: ContextMenuParams,
): void {
  const copy = { role: 'copy', label: words.copy, enabled: editFlags.canCopy } as const
  if (isEditable) {
    Menu.buildFromTemplate([
      { role: 'cut', label: words.cut, enabled: editFlags.canCut },
      copy,
      { role: 'paste', label: words.paste, enabled: editFlags.canPaste },
      { role: 'selectAll', label: words.selectAll },
    ]).popup()
  } else if (selectionText) Menu.buildFromTemplate([copy]).popup()
}
