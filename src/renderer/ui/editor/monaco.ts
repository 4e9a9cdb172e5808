// Monaco reads its features once, when the first editor is made, so all views share one set.
import 'monaco-editor/features/codicon/register.js'
import 'monaco-editor/features/comment/register.js'
import 'monaco-editor/features/diffEditor/register.js'
import 'monaco-editor/features/find/register.js'
import 'monaco-editor/features/linesOperations/register.js'
import 'monaco-editor/features/multicursor/register.js'
import 'monaco-editor/features/wordOperations/register.js'
import 'monaco-editor/languages/definitions/register.all.js'
import { editor, KeyCode, KeyMod, languages, Range } from 'monaco-editor/editor.js'
// oxlint-disable-next-line import/default -- Vite's ?worker suffix supplies the default export.
import EditorWorker from 'monaco-editor/editor/editor.worker.js?worker'
import { darkScheme, token } from '../theme'

export { editor, KeyCode, KeyMod, Range }

globalThis.MonacoEnvironment = { getWorker: () => new EditorWorker() }

export const EDITOR_OPTIONS = {
  automaticLayout: true,
  renderControlCharacters: true,
  unusualLineTerminators: 'off',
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
  fontFamily: token('font-mono'),
  fontSize: 12,
  lineHeight: 20,
} satisfies editor.IEditorOptions

export const DIFF_OPTIONS = {
  ...EDITOR_OPTIONS,
  // No change may sit out of sight to the right.
  wordWrap: 'on',
  hideUnchangedRegions: { enabled: true, contextLineCount: 3, minimumLineCount: 3 },
  ignoreTrimWhitespace: false,
  renderOverviewRuler: false,
  renderGutterMenu: false,
  renderMarginRevertIcon: false,
} satisfies editor.IDiffEditorOptions

/** A colour token as six or eight hex digits, the only forms that Monaco reads. */
function colour(name: string): string {
  const value = token(name)
  return value.length <= 5 ? value.replace(/\w/g, '$&$&') : value
}

const SYNTAX = {
  '': 'text',
  identifier: 'text',
  delimiter: 'text',
  keyword: 'syntax-keyword',
  tag: 'syntax-keyword',
  string: 'syntax-string',
  regexp: 'syntax-string',
  number: 'syntax-number',
  type: 'syntax-name',
  comment: 'syntax-comment',
}

const SURFACES = {
  'editor.background': 'sunken',
  'editor.foreground': 'text',
  'editorGutter.background': 'sunken',
  'editorLineNumber.foreground': 'muted',
  'editorLineNumber.activeForeground': 'muted',
  'diffEditor.insertedLineBackground': 'added-line',
  'diffEditor.insertedTextBackground': 'added-text',
  'diffEditor.removedLineBackground': 'removed-line',
  'diffEditor.removedTextBackground': 'removed-text',
  'diffEditorGutter.insertedLineBackground': 'added-line',
  'diffEditorGutter.removedLineBackground': 'removed-line',
  'diffEditor.diagonalFill': 'border',
  'editor.lineHighlightBackground': 'selected',
  'editorWidget.background': 'overlay',
  'input.background': 'sunken',
  focusBorder: 'accent',
  'scrollbarSlider.background': 'border-strong',
  'diffEditor.unchangedRegionBackground': 'tint',
  'diffEditor.unchangedRegionForeground': 'muted',
  ...Object.fromEntries(
    [1, 2, 3, 4, 5, 6].map((depth) => [`editorBracketHighlight.foreground${depth}`, 'text']),
  ),
  'editorBracketHighlight.unexpectedBracket.foreground': 'text',
}

function applyTheme(): void {
  editor.defineTheme('coppice', {
    base: darkScheme.matches ? 'vs-dark' : 'vs',
    inherit: true,
    rules: Object.entries(SYNTAX).map(([kind, name]) => ({ token: kind, foreground: colour(name) })),
    colors: Object.fromEntries(Object.entries(SURFACES).map(([key, name]) => [key, colour(name)])),
  })
  editor.setTheme('coppice')
}

applyTheme()
darkScheme.addEventListener('change', applyTheme)
document.fonts.addEventListener('loadingdone', () => editor.remeasureFonts())

const grammars = new Map<string, Promise<unknown>>()

/** Removed lines are coloured once, when the diff is drawn, so their grammar has to be there first. */
export function loadGrammar(language: string): Promise<unknown> {
  const loading = grammars.get(language) ?? editor.colorize('', language, {})
  grammars.set(language, loading)
  return loading
}

export function detectLanguage(path: string): string {
  const name = path.split(/[\\/]/).at(-1) ?? ''
  // Monaco's own JSON support needs a second worker, and JavaScript's colours fit.
  if (/\.jsonc?$/.test(name)) return 'javascript'
  const language = languages
    .getLanguages()
    .find(
      ({ filenames, extensions }) =>
        filenames?.includes(name) || extensions?.some((end) => name.endsWith(end)),
    )
  return language?.id ?? 'plaintext'
}

/** A diff editor blanks the names of its sides whenever one of its own options changes. */
export function nameSides(view: editor.IDiffEditor, before: string, after: string): () => void {
  const sides = [
    [view.getOriginalEditor(), before],
    [view.getModifiedEditor(), after],
  ] as const
  const watches = sides.map(([side, ariaLabel]) => {
    const name = (): void => {
      if (side.getOption(editor.EditorOption.ariaLabel) !== ariaLabel) side.updateOptions({ ariaLabel })
    }
    name()
    return side.onDidChangeConfiguration(name)
  })
  return () => watches.forEach((watch) => watch.dispose())
}
