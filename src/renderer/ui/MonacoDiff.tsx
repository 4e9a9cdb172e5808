import { type ReactNode, use, useEffect, useRef } from 'react'
import { useTranslation } from 'react-i18next'
import { DIFF_OPTIONS, editor, languageOf, loadGrammar } from './monaco'

interface MonacoDiffProps {
  path: string
  before: string
  after: string
}

export default function MonacoDiff({ path, before, after }: MonacoDiffProps): ReactNode {
  const { t } = useTranslation()
  const host = useRef<HTMLDivElement>(null)
  const language = languageOf(path)
  use(loadGrammar(language))

  useEffect(() => {
    const element = host.current
    if (!element) return undefined
    const original = editor.createModel(before, language)
    const modified = editor.createModel(after, language)
    const view = editor.createDiffEditor(element, {
      ...DIFF_OPTIONS,
      readOnly: true,
      domReadOnly: true,
      renderSideBySide: false,
      compactMode: true,
      stopRenderingLineAfter: -1,
      // Nothing being approved may sit out of sight to the right.
      wordWrap: 'on',
      originalAriaLabel: t('diff.before'),
      modifiedAriaLabel: t('diff.after'),
    })
    const comparison = view.createViewModel({ original, modified })
    view.setModel(comparison)

    const shown = view.getModifiedEditor()
    const fit = (): void => element.style.setProperty('--content-height', `${shown.getContentHeight()}px`)
    const listeners = [shown.onDidContentSizeChange(fit), view.onDidUpdateDiff(fit)]

    return () => {
      view.setModel(null)
      for (const part of [...listeners, comparison, view, original, modified]) part.dispose()
    }
  }, [language, before, after, t])

  return <div ref={host} className="diff diff-fit" />
}
