import './file-pane.css'
import { type KeyboardEvent, type ReactNode, Suspense, useRef } from 'react'
import { useTranslation } from 'react-i18next'
import type { Notice } from '#contract/app-state'
import { Boundary } from '../Boundary'
import { Button } from '../Button'
import { Loading } from '../Loaded'
import { RefusalText } from '../RefusalText'

interface Editing {
  isUnsaved: boolean
  isOutdated: boolean
  problem: Pick<Notice, 'code' | 'detail'> | null
  save: () => void
  merge: () => void
  discard: () => void
}

interface FilePaneProps {
  path: string
  editing: Editing
  /** The file is no longer text, or no longer there. */
  isGone: boolean
  /** How Ctrl/Cmd+S is written here. */
  saveKeys: string
  tools: ReactNode
  children: ReactNode
}

export function UnsavedMark(): ReactNode {
  const { t } = useTranslation()
  return (
    <span
      className="unsaved-mark"
      role="img"
      aria-label={t('editing.unsaved')}
      title={t('editing.unsaved')}
    />
  )
}

/** One file in the panel: its name, its tools, and the state of unsaved edits. */
export function FilePane({ path, editing, isGone, saveKeys, tools, children }: FilePaneProps): ReactNode {
  const { t } = useTranslation()
  const bar = useRef<HTMLElement>(null)
  const { isUnsaved, isOutdated, problem } = editing

  function onKeyDown(event: KeyboardEvent): void {
    const { key, ctrlKey, metaKey, altKey, target } = event
    if (event.defaultPrevented) return
    if (key.toLowerCase() === 's' && ctrlKey !== metaKey && !altKey) editing.save()
    // An editor may be keeping Tab for itself. Only the next Escape stops the turn.
    else if (key === 'Escape' && target instanceof Element && target.closest('.diff')) {
      bar.current?.querySelector('button')?.focus()
    } else return
    event.preventDefault()
  }

  return (
    <section className="file-pane" aria-label={path} onKeyDown={onKeyDown}>
      <header ref={bar} className="file-bar">
        <code className="truncate path" title={path}>
          <bdi>{path}</bdi>
        </code>
        {isUnsaved && <UnsavedMark />}
        <div className="file-tools">{tools}</div>
      </header>
      <Boundary fallback={<p className="pane-note">{t('editing.failed')}</p>}>
        <Suspense fallback={<Loading />}>{children}</Suspense>
      </Boundary>
      {isUnsaved && (
        <footer className={isOutdated || problem ? 'file-foot file-foot-attention' : 'file-foot'}>
          <div role={isOutdated || problem ? 'alert' : undefined}>
            {isOutdated && t(isGone ? 'editing.gone' : 'editing.outdated')}
            {!isOutdated && (problem ? <RefusalText refusal={problem} /> : t('editing.unsaved'))}
          </div>
          <div className="actions">
            <Button variant="quiet" onClick={editing.discard}>
              {t('editing.discard')}
            </Button>
            {isOutdated ? (
              <Button onClick={editing.merge}>{t(isGone ? 'editing.keep' : 'editing.merge')}</Button>
            ) : (
              <Button variant="primary" hint={saveKeys} onClick={editing.save}>
                {t('common.save')}
              </Button>
            )}
          </div>
        </footer>
      )}
    </section>
  )
}
