import './diff-view.css'
import { lazy, type ReactNode, Suspense, useEffect, useEffectEvent } from 'react'
import { useTranslation } from 'react-i18next'
import type { FileDiff } from '#contract/questions'
import { Boundary } from '../Boundary'
import { loadMonaco } from './load-monaco'

const MonacoDiff = lazy(() => loadMonaco(() => import('./MonacoDiff')))

interface DiffViewProps {
  diff: FileDiff
  /** Called when the marks are there, or a note that says why there are none. */
  onDrawn?: () => void
}

function Note({ text, onDrawn }: { text: string } & Pick<DiffViewProps, 'onDrawn'>): ReactNode {
  const report = useEffectEvent(() => onDrawn?.())
  useEffect(() => report(), [])
  return <p className="pane-note">{text}</p>
}

export function DiffView({ diff, onDrawn }: DiffViewProps): ReactNode {
  const { t } = useTranslation()
  const note = (text: string): ReactNode => <Note text={text} onDrawn={onDrawn} />
  if (diff.kind !== 'text') return note(t(`diff.${diff.kind}`))

  const before = diff.before ?? ''
  const after = diff.after ?? ''
  if (before === after) return note(t(after ? 'diff.same' : 'diff.empty'))
  // Monaco compares lines without their endings, so it would show no change at all.
  if (before.replaceAll('\r\n', '\n') === after.replaceAll('\r\n', '\n')) return note(t('diff.lineEndings'))

  return (
    <Boundary fallback={note(t('diff.failed'))}>
      <Suspense fallback={<Note text={t('common.loading')} />}>
        <MonacoDiff path={diff.path} before={before} after={after} onDrawn={onDrawn} />
      </Suspense>
    </Boundary>
  )
}
