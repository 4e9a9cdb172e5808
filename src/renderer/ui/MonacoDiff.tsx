import { type ReactNode, use, useEffect, useRef } from 'react'
import { useTranslation } from 'react-i18next'
import { editor, languageOf, loadGrammar } from './monaco'

interface MonacoDiffProps {
  path: string
  before: string
  after: string
  fill: boolean
}

const OPTIONS: editor.IStandaloneDiffEditorConstructionOptions = {
  readOnly: true,
  domReadOnly: true,
  automaticLayout: true,
  renderSideBySide: false,
  hideUnchangedRegions: { enabled: true, contextLineCount: 3, minimumLineCount: 3 },
  ignoreTrimWhitespace: false,
  stopRenderingLineAfter: -1,
  renderControlCharacters: true,
  unusualLineTerminators: 'off',
  renderOverviewRuler: false,
  renderGutterMenu: false,
  renderMarginRevertIcon: false,
  renderLineHighlight: 'none',
  overviewRulerLanes: 0,
  overviewRulerBorder: false,
  glyphMargin: false,
  folding: false,
  contextmenu: false,
  minimap: { enabled: false },
  guides: { indentation: false },
  scrollBeyondLastLine: false,
  scrollbar: {
    alwaysConsumeMouseWheel: false,
    useShadows: false,
    vertical: 'visible',
    verticalScrollbarSize: 8,
    horizontalScrollbarSize: 8,
  },
  lineNumbersMinChars: 4,
  lineDecorationsWidth: 18,
  fontFamily: getComputedStyle(document.documentElement).getPropertyValue('--font-mono'),
  fontSize: 12,
  lineHeight: 20,
}

export default function MonacoDiff({ path, before, after, fill }: MonacoDiffProps): ReactNode {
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
      ...OPTIONS,
      compactMode: !fill,
      // Nothing being approved may sit out of sight to the right. The panel is too narrow to wrap well.
      wordWrap: fill ? 'off' : 'on',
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
  }, [language, before, after, fill, t])

  return <div ref={host} className={fill ? 'diff diff-fill' : 'diff diff-fit'} />
}
