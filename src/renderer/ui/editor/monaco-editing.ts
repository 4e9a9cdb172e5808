import './diff-view.css'
import { useEffect, useEffectEvent, useLayoutEffect, useRef } from 'react'
import { editor, Range } from './monaco'

/** What the two editable views have in common. */
export interface EditingProps {
  path: string
  text: string
  readOnly: boolean
  onChange: (text: string) => void
  /** The lines that the cursor or the selection is on, counted from 1. */
  onSelect: (first: number, last: number) => void
}

/** The window's text has line feeds only. Monaco would give a text without any the platform's ending. */
export function createModel(text: string, language: string): editor.ITextModel {
  const model = editor.createModel(text, language)
  model.setEOL(editor.EndOfLineSequence.LF)
  return model
}

/** Replaces only the range that differs, so the cursor and the view stay where they are. */
export function showText(model: editor.ITextModel, text: string): void {
  const old = model.getValue()
  if (old === text) return
  const shorter = Math.min(old.length, text.length)
  let head = 0
  while (head < shorter && old[head] === text[head]) head++
  let tail = 0
  while (tail < shorter - head && old.at(-1 - tail) === text.at(-1 - tail)) tail++
  // Whole lines are replaced, so that no character is cut in two.
  head = old.slice(0, head).lastIndexOf('\n') + 1
  const lineEnd = old.indexOf('\n', old.length - tail)
  tail = lineEnd === -1 ? 0 : old.length - lineEnd

  const range = Range.fromPositions(model.getPositionAt(head), model.getPositionAt(old.length - tail))
  model.pushStackElement()
  model.pushEditOperations(null, [{ range, text: text.slice(head, text.length - tail) }], () => null)
  model.pushStackElement()
}

export function selectedLines(view: editor.ICodeEditor): [first: number, last: number] {
  const { startLineNumber = 1, endLineNumber = 1, endColumn } = view.getSelection() ?? {}
  const endsAtLineStart = endColumn === 1 && endLineNumber > startLineNumber
  return [startLineNumber, endsAtLineStart ? endLineNumber - 1 : endLineNumber]
}

/** Keeps an editor's text and `text` the same, in both directions. */
export function useEditing(view: editor.IStandaloneCodeEditor | undefined, props: EditingProps): void {
  const { text } = props
  const isShowing = useRef(false)
  const change = useEffectEvent(props.onChange)
  const select = useEffectEvent(props.onSelect)

  useLayoutEffect(() => {
    const model = view?.getModel()
    if (!model) return
    isShowing.current = true
    showText(model, text)
    isShowing.current = false
  }, [view, text])

  useEffect(() => {
    if (!view) return undefined
    const parts = [
      view.onDidChangeModelContent(() => isShowing.current || change(view.getValue())),
      view.onDidChangeCursorSelection(() => select(...selectedLines(view))),
    ]
    return () => parts.forEach((part) => part.dispose())
  }, [view])
}
