import i18next from 'i18next'
import { useEffect, useState } from 'react'
import { z } from 'zod'
import { create } from 'zustand'
import { useShallow } from 'zustand/react/shallow'
import type { Content } from '#contract/review'
import { mergeWithMarkers } from '#contract/three-way-merge'
import { type Refused, request } from '../core/bridge'
import { defineDrafts } from '../core/drafts'
import { rereadDisk } from './disk'
import type { SessionRef } from '../session/sessions'

/** Text typed into a file, and the version of the file that it started from. */
const editSchema = z.object({
  text: z.string(),
  baseText: z.string(),
  baseHash: z.string().nullable(),
  /** The text is saved in the encoding in which it was read, whatever has been chosen since. */
  encoding: z.string().optional(),
})

interface Edit extends z.infer<typeof editSchema> {
  /** A reading of the disk from before this version does not know of the last save yet. */
  savedAt: number
}

/** Both by project and path, so that every session and both tabs show the same edit. Only unsaved ones are stored. */
const unsaved = defineDrafts('edit', editSchema)
const useEdits = create<Record<string, Edit>>(() =>
  Object.fromEntries(
    Object.entries(unsaved.store.getState()).flatMap(([key, kept]) =>
      kept ? [[key, { ...kept.value, savedAt: 0 }]] : [],
    ),
  ),
)

function toKey(root: string, path: string): string {
  return `${root}\0${path}`
}

function isUnsaved(edit: Edit): boolean {
  return edit.text !== edit.baseText
}

function setEdit(key: string, edit: Edit | null): void {
  useEdits.setState(({ [key]: _old, ...others }) => (edit ? { ...others, [key]: edit } : others), true)
  unsaved.set(key, edit && isUnsaved(edit) ? edit : undefined)
}

export function useUnsavedPaths(root: string): string[] {
  const prefix = toKey(root, '')
  return useEdits(
    useShallow((edits) =>
      Object.entries(edits)
        .flatMap(([key, edit]) => (key.startsWith(prefix) && isUnsaved(edit) ? key.slice(prefix.length) : []))
        .sort(),
    ),
  )
}

export interface EditedFile {
  /** `null` where the file is not text and nothing has been typed. */
  text: string | null
  isEditable: boolean
  isUnsaved: boolean
  /** The file has changed on disk since the unsaved edit began. */
  isOutdated: boolean
  /** Why the last save failed. */
  problem: Refused | null
  change: (text: string) => void
  save: () => void
  /** Carries the edit over to the file as it is now. It stays unsaved. */
  merge: () => void
  discard: () => void
}

/** A file as the user is editing it, given what was on disk at `version`. Use it under a key of the path. */
export function useEditedFile(
  session: SessionRef,
  path: string,
  content: Content,
  version: number,
): EditedFile {
  const key = toKey(session.root, path)
  const stored = useEdits((edits) => edits[key])
  const [problem, setProblem] = useState<Refused | null>(null)
  const [isSaving, setSaving] = useState(false)
  const disk = content.kind === 'text' ? content : null
  const base = {
    baseText: disk?.text ?? '',
    baseHash: disk?.hash ?? null,
    encoding: disk?.encoding,
    savedAt: 0,
  }

  const isAhead = stored !== undefined && (isSaving || version < stored.savedAt)
  const edit = stored && (isAhead || (isUnsaved(stored) && stored.text !== disk?.text)) ? stored : undefined
  useEffect(() => {
    if (stored && !edit && useEdits.getState()[key] === stored) setEdit(key, null)
  }, [key, stored, edit])

  async function save(): Promise<void> {
    const saving = useEdits.getState()[key]
    if (!saving || !isUnsaved(saving) || isSaving) return
    setSaving(true)
    const reply = await request('files.save', {
      ...session,
      path,
      text: saving.text,
      baseHash: saving.baseHash,
      encoding: saving.encoding,
    })
    const savedAt = rereadDisk()
    // The user may have typed on meanwhile.
    const { text } = useEdits.getState()[key] ?? saving
    if (reply.ok) setEdit(key, { ...saving, text, baseText: saving.text, baseHash: reply.value, savedAt })
    setProblem(reply.ok ? null : reply)
    setSaving(false)
  }

  async function merge(): Promise<void> {
    if (!edit) return
    setProblem(null)
    const labels = { ours: i18next.t('editing.mine'), theirs: i18next.t('editing.theirs') }
    const text = disk ? await mergeWithMarkers(edit.baseText, edit.text, disk.text, labels) : edit.text
    if (useEdits.getState()[key] === edit) setEdit(key, { ...base, text })
  }

  return {
    text: edit?.text ?? disk?.text ?? null,
    isEditable: edit !== undefined || disk?.editable === true,
    isUnsaved: edit !== undefined && isUnsaved(edit),
    isOutdated: edit !== undefined && !isAhead && edit.baseHash !== base.baseHash,
    problem: edit ? problem : null,
    change: (text) => setEdit(key, { ...(useEdits.getState()[key] ?? base), text }),
    save: () => void save(),
    merge: () => void merge(),
    discard() {
      setProblem(null)
      setEdit(key, null)
    },
  }
}
