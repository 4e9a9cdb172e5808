import { type ReactNode, useEffect, useEffectEvent, useRef, useState } from 'react'
import { useTranslation } from 'react-i18next'
import { Button } from '../../ui/Button'
import { EditorZone } from '../../ui/editor/EditorZone'
import { editor, EDITOR_OPTIONS, detectLanguage, Range } from '../../ui/editor/monaco'
import { createModel, useEditing } from '../../ui/editor/monaco-editing'
import { type Block, findConflictBlocks, type Kept, resolveBlock } from './conflict-blocks'

interface ConflictEditorProps {
  path: string
  text: string
  readOnly: boolean
  /** Whose lines come first and second between the markers. */
  names: [string, string]
  onChange: (text: string) => void
}

/** Git labels the markers with `HEAD` and a commit's id. Those are hidden, and the names shown instead. */
function createDecorations(
  model: editor.ITextModel,
  block: Block,
  names: [string, string],
): editor.IModelDeltaDecoration[] {
  const tint = (from: number, to: number, className: string): editor.IModelDeltaDecoration => ({
    range: new Range(from + 1, 1, to + 1, 1),
    options: { isWholeLine: true, className },
  })
  const label = (index: number, name: string): editor.IModelDeltaDecoration => ({
    range: new Range(index + 1, 8, index + 1, model.getLineMaxColumn(index + 1)),
    options: {
      inlineClassName: 'conflict-git-label',
      inlineClassNameAffectsLetterSpacing: true,
      showIfCollapsed: true,
      after: { content: ` ${name}`, inlineClassName: 'conflict-name' },
    },
  })
  return [
    tint(block.start, block.firstEnd - 1, 'conflict-first'),
    tint(block.divider + 1, block.end, 'conflict-second'),
    label(block.start, names[0]),
    label(block.end, names[1]),
  ]
}

export default function ConflictEditor({ names, ...props }: ConflictEditorProps): ReactNode {
  const { t } = useTranslation()
  const { path, text, readOnly, onChange } = props
  const [first, second] = names
  const host = useRef<HTMLDivElement>(null)
  const [view, setView] = useState<editor.IStandaloneCodeEditor>()
  const firstText = useEffectEvent(() => text)
  const blocks = findConflictBlocks(text)

  useEffect(() => {
    if (!host.current) return undefined
    const model = createModel(firstText(), detectLanguage(path))
    const options = { ...EDITOR_OPTIONS, model, ariaLabel: path, padding: { top: 6, bottom: 6 } }
    const created = editor.create(host.current, { ...options, wordWrap: 'on' })
    created.revealLineNearTop(
      (findConflictBlocks(firstText())[0]?.start ?? 0) + 1,
      editor.ScrollType.Immediate,
    )
    setView(created)
    return () => [created, model].forEach((part) => part.dispose())
  }, [path])

  useEditing(view, { ...props, onSelect: () => undefined })
  useEffect(() => view?.updateOptions({ readOnly }), [view, readOnly])
  useEffect(() => {
    const model = view?.getModel()
    if (!view || !model) return undefined
    const shown = view.createDecorationsCollection(
      findConflictBlocks(text).flatMap((block) => createDecorations(model, block, [first, second])),
    )
    return () => shown.clear()
  }, [view, text, first, second])

  function keep(block: Block, kept: Kept): void {
    const next = blocks.find((other) => other.start > block.start)
    if (next) view?.revealLineInCenterIfOutsideViewport(next.start + 1, editor.ScrollType.Immediate)
    onChange(resolveBlock(text, block, kept))
    view?.focus()
  }
  const choices: [Kept, string][] = [
    ['first', t('merge.accept', { name: first })],
    ['second', t('merge.accept', { name: second })],
    ['both', t('merge.acceptBoth')],
  ]

  return (
    <div ref={host} className="diff diff-fill">
      {view &&
        !readOnly &&
        blocks.map((block, index) => (
          <EditorZone key={index} view={view} afterLine={block.start} source={text} ordinal={0}>
            <div
              className="conflict-choices"
              role="group"
              aria-label={t('merge.block', { place: index + 1, count: blocks.length })}
            >
              {choices.map(([kept, label]) => (
                <Button key={kept} onClick={() => keep(block, kept)}>
                  <span className="truncate">{label}</span>
                </Button>
              ))}
              <span className="muted figures">
                {t('merge.block', { place: index + 1, count: blocks.length })}
              </span>
            </div>
          </EditorZone>
        ))}
    </div>
  )
}
