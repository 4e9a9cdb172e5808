import './monaco-review.css'
import { type ReactNode, use, useEffect, useEffectEvent, useLayoutEffect, useRef, useState } from 'react'
import { useTranslation } from 'react-i18next'
import type { Hunk } from '#contract/review'
import { EditorZone } from './EditorZone'
import { hunkAt, toHunk, withoutHunks } from './hunks'
import {
  DIFF_OPTIONS,
  editor,
  KeyCode,
  KeyMod,
  detectLanguage,
  loadGrammar,
  Range,
  nameSides,
} from './monaco'
import { createModel, type EditingProps, selectedLines, showText, useEditing } from './monaco-editing'

/** Each control makes Monaco lay the diff out again. Further hunks can be reverted with the keyboard. */
const MAX_HUNK_CONTROLS = 200
const COMMENT_MARK = 'comment-mark'

interface Note {
  id: string
  line: number
  content: ReactNode
  /** The user did not pick the line, so it may be among those that are folded away. */
  unfolds?: boolean
}

interface MonacoReviewProps extends EditingProps {
  before: string
  sideBySide: boolean
  /** Shown under their lines. */
  notes: Note[]
  /** The id of a note to scroll to. */
  wantedNote: string | null
  onNoteShown: () => void
  /** How the keys for reverting a hunk are written here. */
  revertKeys: string
  revertLabel: string
  onComment: (first: number, last: number) => void
  /** Absent where hunks cannot be reverted. */
  onRevert?: (hunk: Hunk) => void
}

/** Offers a comment beside the line under the pointer. */
function offerComments(view: editor.ICodeEditor, comment: (first: number, last: number) => void): () => void {
  const marks = view.createDecorationsCollection()
  const parts = [
    view.onMouseMove(({ target: { position, type } }) => {
      const { CONTENT_VIEW_ZONE, GUTTER_VIEW_ZONE } = editor.MouseTargetType
      if (!position || type === CONTENT_VIEW_ZONE || type === GUTTER_VIEW_ZONE) return marks.clear()
      if (marks.getRange(0)?.startLineNumber === position.lineNumber) return
      marks.set([
        { range: Range.fromPositions(position), options: { linesDecorationsClassName: COMMENT_MARK } },
      ])
    }),
    view.onMouseLeave(() => marks.clear()),
    view.onMouseUp(({ target: { position, type }, event }) => {
      if (!position || type !== editor.MouseTargetType.GUTTER_LINE_DECORATIONS || !event.leftButton) return
      const [first, last] = selectedLines(view)
      const line = position.lineNumber
      if (first <= line && line <= last) comment(first, last)
      else comment(line, line)
    }),
  ]
  return () => parts.forEach((part) => part.dispose())
}

/** Monaco unfolds unchanged lines only for the cursor, so the cursor visits each line and ends on the first. */
function unfoldLines(view: editor.ICodeEditor, lines: readonly number[]): void {
  for (const lineNumber of lines.toSorted((one, other) => other - one))
    view.setPosition({ lineNumber, column: 1 })
}

export default function MonacoReview(props: MonacoReviewProps): ReactNode {
  const { path, before, text, readOnly, sideBySide, notes, revertKeys, revertLabel, onRevert } = props
  const { t } = useTranslation()
  const host = useRef<HTMLDivElement>(null)
  const [diff, setDiff] = useState<editor.IStandaloneDiffEditor>()
  const [hunks, setHunks] = useState<Hunk[]>([])
  const [isCompared, setCompared] = useState(false)
  const view = diff?.getModifiedEditor()
  const language = detectLanguage(path)
  use(loadGrammar(language))

  function revert(hunk: Hunk | undefined): void {
    // For a moment after an edit, the hunks are still those of the text before it.
    if (hunk && withoutHunks(before, text, hunks) === before) onRevert?.(hunk)
  }
  const revertAt = useEffectEvent((line: number) => revert(hunkAt(hunks, line)))
  const comment = useEffectEvent(props.onComment)
  const firstTexts = useEffectEvent(() => ({ before, text }))

  useEffect(() => {
    if (!host.current) return undefined
    const original = createModel(firstTexts().before, language)
    const modified = createModel(firstTexts().text, language)
    // Monaco's types leave this option out.
    const oneGutter = { hideOriginalLineNumbers: true }
    const created = editor.createDiffEditor(host.current, {
      ...DIFF_OPTIONS,
      ...oneGutter,
      renderSideBySide: false,
      useInlineViewWhenSpaceIsLimited: false,
      renderIndicators: false,
      // Tab goes on to the hunks' buttons and the comments.
      tabFocusMode: true,
      padding: { bottom: 12 },
    })
    const comparison = created.createViewModel({ original, modified })
    created.setModel(comparison)
    const shown = created.getModifiedEditor()
    const stopOffering = offerComments(shown, (first, last) => comment(first, last))
    const parts = [
      created.onDidUpdateDiff(() => {
        setHunks(created.getLineChanges()?.map(toHunk) ?? [])
        setCompared(true)
      }),
      shown.addAction({
        id: 'comment',
        label: '',
        keybindings: [KeyMod.CtrlCmd | KeyCode.Enter],
        keybindingContext: 'editorTextFocus',
        run: () => comment(...selectedLines(shown)),
      }),
      shown.addAction({
        id: 'revert-hunk',
        label: '',
        keybindings: [KeyMod.CtrlCmd | KeyMod.Shift | KeyCode.Backspace],
        keybindingContext: 'editorTextFocus',
        run: () => revertAt(selectedLines(shown)[0]),
      }),
    ]
    setDiff(created)
    return () => {
      stopOffering()
      created.setModel(null)
      for (const part of [...parts, comparison, created, original, modified]) part.dispose()
    }
  }, [language])

  useEditing(view, props)
  useLayoutEffect(() => {
    const original = diff?.getModel()?.original
    if (original) showText(original, before)
  }, [diff, before])
  useLayoutEffect(
    () => diff?.updateOptions({ readOnly, renderSideBySide: sideBySide }),
    [diff, readOnly, sideBySide],
  )
  useLayoutEffect(() => (diff ? nameSides(diff, t('diff.before'), t('diff.after')) : undefined), [diff, t])

  const unfolding = notes.filter(({ unfolds }) => unfolds)
  const noteIds = unfolding.map(({ id }) => id).join()
  const showNotes = useEffectEvent((shown: editor.ICodeEditor) => {
    if (!shown.hasWidgetFocus())
      unfoldLines(
        shown,
        unfolding.map(({ line }) => line),
      )
    const wanted = notes.find(({ id }) => id === props.wantedNote)
    if (!wanted) return
    shown.revealLineInCenter(wanted.line, editor.ScrollType.Immediate)
    props.onNoteShown()
  })
  useEffect(() => {
    if (view && isCompared) showNotes(view)
  }, [view, isCompared, noteIds, props.wantedNote])

  const emptySide = before === '' ? 'review-all-added' : text === '' ? 'review-all-removed' : ''
  return (
    <>
      <div
        ref={host}
        aria-busy={!isCompared}
        data-loading={t('common.loading')}
        className={`diff diff-fill review ${emptySide}`}
      />
      {view &&
        onRevert &&
        hunks.slice(0, MAX_HUNK_CONTROLS).map((hunk, index) => (
          <EditorZone key={index} view={view} afterLine={hunk.after.start} source={hunks} ordinal={1}>
            <div className="hunk-bar">
              <button type="button" title={revertKeys} onClick={() => revert(hunk)}>
                {revertLabel}
              </button>
            </div>
          </EditorZone>
        ))}
      {view &&
        notes.map(({ id, line, content }) => (
          <EditorZone key={id} view={view} afterLine={line} source={text} ordinal={0}>
            {content}
          </EditorZone>
        ))}
    </>
  )
}
