import { Check, Sparkles, TriangleAlert } from 'lucide-react'
import { type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import type { Resolution } from '#contract/merging'
import { request } from '../../state/core/bridge'
import { sendToWorktreeAgent } from '../../state/worktrees/merging'
import { Button } from '../../ui/Button'
import { Rows } from '../../ui/Rows'
import type { Attempts } from './attempts'
import { ConflictFile } from './ConflictFile'

interface ResolverProps {
  root: string
  resolution: Resolution
  attempts: Attempts
}

export function Resolver({ root, resolution, attempts }: ResolverProps): ReactNode {
  const { t } = useTranslation()
  const { conflicts, name, base, first, goal, isSessionWorking } = resolution
  const left = conflicts.filter(({ isResolved }) => !isResolved)
  const [path, setPath] = useState(left[0]?.path)
  const [isUnsaved, setUnsaved] = useState(false)
  const [isSending, setSending] = useState(false)
  const shown = conflicts.find((conflict) => conflict.path === path) ?? conflicts[0]
  const isHeld = attempts.isBusy || isSessionWorking || isSending

  async function askAgent(): Promise<void> {
    const files = left.map(
      (conflict) => `- ${conflict.shown}${conflict.isText ? '' : ` ${t('merge.agentWhole')}`}`,
    )
    const [upper, lower] = first === 'own' ? [name, base] : [base, name]
    setSending(true)
    await sendToWorktreeAgent(
      root,
      t('merge.agentTask', { name, base, upper, lower, files: files.join('\n') }),
    )
    setSending(false)
  }
  function show(conflict: { path: string }): void {
    if (conflict.path !== shown?.path) setUnsaved(false)
    setPath(conflict.path)
  }

  return (
    <>
      <p className={isSessionWorking ? 'needs-you' : 'muted'} role="status">
        {isSessionWorking && t('merge.obstacle.session-working')}
        {!isSessionWorking &&
          (left.length > 0 ? t('merge.left', { count: left.length, base }) : t('merge.noneLeft', { base }))}
      </p>
      <div className="resolver">
        <Rows
          role="listbox"
          label={t('merge.conflicted')}
          className="resolver-files"
          items={conflicts}
          active={shown ? conflicts.indexOf(shown) : 0}
          onMove={show}
          row={(conflict) => ({
            'aria-selected': conflict === shown,
            onClick: () => show(conflict),
            children: (
              <>
                {conflict.isResolved ? (
                  <Check className="good" size={13} role="img" aria-label={t('merge.resolved')} />
                ) : (
                  <TriangleAlert
                    className="needs-you"
                    size={13}
                    role="img"
                    aria-label={t('merge.unresolved')}
                  />
                )}
                <code className="truncate path" title={conflict.path}>
                  <bdi>{conflict.path}</bdi>
                </code>
              </>
            ),
          })}
        />
        {shown && (
          <ConflictFile
            key={shown.path}
            root={root}
            resolution={resolution}
            conflict={shown}
            onUnsaved={setUnsaved}
          />
        )}
      </div>
      <div className="actions merge-actions">
        <Button
          variant="quiet"
          icon={Sparkles}
          disabled={isHeld || left.length === 0}
          onClick={() => void askAgent()}
        >
          {t('merge.hand')}
        </Button>
        <Button
          disabled={isHeld}
          title={t('merge.abortHint')}
          onClick={() => attempts.make(request('merge.abort', { root }))}
        >
          {t('merge.abort')}
        </Button>
        <Button
          variant="primary"
          disabled={isHeld || isUnsaved || left.length > 0}
          onClick={() => attempts.make(request('merge.finish', { root }))}
        >
          {t(`merge.finish.${goal}`)}
        </Button>
      </div>
    </>
  )
}
