import { type ReactNode, use, useEffect, useEffectEvent, useRef } from 'react'
import { useTranslation } from 'react-i18next'
import { DIFF_OPTIONS, editor, detectLanguage, loadGrammar, nameSides } from './monaco'

const CONTEXT_PIXELS = 40

interface MonacoDiffProps {
  path: string
  before: string
  after: string
  onDrawn?: () => void
}

export default function MonacoDiff({ path, before, after, onDrawn }: MonacoDiffProps): ReactNode {
  const { t } = useTranslation()
  const host = useRef<HTMLDivElement>(null)
  const language = detectLanguage(path)
  use(loadGrammar(language))
  const report = useEffectEvent(() => onDrawn?.())

  useEffect(() => {
    const element = host.current
    if (!element) return undefined
    element.ariaBusy = 'true'
    // In a new or deleted file, Monaco would mark one more line after the last line break.
    const trim = (text: string): string => (before && after ? text : text.replace(/(?<=.)\r?\n$/, ''))
    const original = editor.createModel(trim(before), language)
    const modified = editor.createModel(trim(after), language)
    const view = editor.createDiffEditor(element, {
      ...DIFF_OPTIONS,
      readOnly: true,
      domReadOnly: true,
      renderSideBySide: false,
      compactMode: true,
      stopRenderingLineAfter: -1,
    })
    nameSides(view, t('diff.before'), t('diff.after'))
    const comparison = view.createViewModel({ original, modified })
    view.setModel(comparison)

    const shown = view.getModifiedEditor()
    const fit = (): void => element.style.setProperty('--content-height', `${shown.getContentHeight()}px`)
    // Wrapped lines of context can fill the whole box. Until the user scrolls, the first change stays in view.
    let hasUserScrolled = false
    const reveal = (): void => {
      const [first] = view.getLineChanges() ?? []
      if (!first || hasUserScrolled) return
      const lineAbove =
        first.modifiedEndLineNumber === 0 ? first.modifiedStartLineNumber : first.modifiedStartLineNumber - 1
      const top = lineAbove > 0 ? shown.getBottomForLineNumber(lineAbove) : 0
      shown.setScrollTop(top > shown.getLayoutInfo().height / 2 ? top - CONTEXT_PIXELS : 0)
    }
    const listening = new AbortController()
    for (const type of ['wheel', 'pointerdown', 'keydown']) {
      element.addEventListener(type, () => (hasUserScrolled = true), {
        capture: true,
        passive: true,
        signal: listening.signal,
      })
    }
    const update = (): void => {
      fit()
      reveal()
      // A worker computes the marks. Without them, the new text would look like the file as it is.
      if (element.ariaBusy !== 'true' || !view.getLineChanges()) return
      element.ariaBusy = 'false'
      report()
    }
    const listeners = [
      shown.onDidContentSizeChange(update),
      view.onDidUpdateDiff(update),
      shown.onDidLayoutChange(reveal),
    ]

    return () => {
      listening.abort()
      view.setModel(null)
      for (const part of [...listeners, comparison, view, original, modified]) part.dispose()
    }
  }, [language, before, after, t])

  return (
    <div
      ref={host}
      data-loading={t('common.loading')}
      className={`diff diff-fit${before ? '' : ' diff-new'}${after ? '' : ' diff-emptied'}`}
    />
  )
}
