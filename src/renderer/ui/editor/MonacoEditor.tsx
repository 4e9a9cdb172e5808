import { type ReactNode, useEffect, useEffectEvent, useRef, useState } from 'react'
import { editor, EDITOR_OPTIONS, detectLanguage } from './monaco'
import { createModel, type EditingProps, useEditing } from './monaco-editing'

interface MonacoEditorProps extends EditingProps {
  /** A line to go to. `onLineShown` is called once the line is shown. */
  line?: number
  onLineShown: () => void
}

export default function MonacoEditor(props: MonacoEditorProps): ReactNode {
  const { path, readOnly, line } = props
  const host = useRef<HTMLDivElement>(null)
  const [view, setView] = useState<editor.IStandaloneCodeEditor>()
  const firstText = useEffectEvent(() => props.text)
  const lineShown = useEffectEvent(props.onLineShown)

  useEffect(() => {
    if (!host.current) return undefined
    const model = createModel(firstText(), detectLanguage(path))
    const created = editor.create(host.current, {
      ...EDITOR_OPTIONS,
      model,
      ariaLabel: path,
      renderLineHighlight: 'all',
      padding: { top: 6, bottom: 6 },
    })
    setView(created)
    return () => [created, model].forEach((part) => part.dispose())
  }, [path])

  useEditing(view, props)
  useEffect(() => view?.updateOptions({ readOnly }), [view, readOnly])
  useEffect(() => {
    if (!view || line === undefined) return
    view.setPosition({ lineNumber: line, column: 1 })
    view.revealLineInCenter(view.getPosition()?.lineNumber ?? 1, editor.ScrollType.Immediate)
    view.focus()
    lineShown()
  }, [view, line])

  return <div ref={host} className="diff diff-fill" />
}
