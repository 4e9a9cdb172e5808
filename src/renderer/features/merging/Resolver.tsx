import { Check, Sparkles, TriangleAlert } from 'lucide-react'
import { lazy, type ReactNode, Suspense, useEffect, useRef, useState } from 'react'
import { useTranslation } from 'react-i18next'
import { z } from 'zod'
import type { Conflict, Resolution, Side } from '#contract/merging'
import type { TextContent } from '#contract/review'
import { type Refused, request } from '../../state/core/bridge'
import { defineDrafts, useDraft } from '../../state/core/drafts'
import { sendToWorktreeAgent } from '../../state/worktrees/merging'
import { useChanger } from '../../state/core/query'
import { rereadDisk, useDiskQuery } from '../../state/review/disk'
import { Button } from '../../ui/Button'
import { DraftNote } from '../../ui/DraftNote'
import { Rows } from '../../ui/Rows'
import { InlineRefusal } from '../../ui/RefusalText'
import { loadMonaco } from '../../ui/editor/load-monaco'
import { Loaded, Loading } from '../../ui/Loaded'
import type { Attempts } from './attempts'

const ConflictEditor = lazy(() => loadMonaco(() => import('./ConflictEditor')))

/** By worktree and path: text that could not be saved. */
const refusedEdits = defineDrafts('conflict', z.string())

interface ConflictFileProps {
  root: string
  resolution: Resolution
  conflict: Conflict
  /** While true, what is on screen is not yet on disk. */
  onUnsaved: (isUnsaved: boolean) => void
}

/** Each edit is saved at once. What is on disk shows again as soon as it is newer than the last save. */
function EditedText(props: ConflictFileProps & { content: TextContent; version: number }): ReactNode {
  const { t } = useTranslation()
  const { root, resolution, conflict, content, version, onUnsaved } = props
  const [draft, setDraft] = useState<{ text: string; savedAt: number } | null>(null)
  const [refusal, setRefusal] = useState<Refused>()
  const saving = useRef({ hash: '', next: null as string | null, isBusy: false })
  const isDrafting = draft !== null && version < draft.savedAt
  const kept = useDraft(refusedEdits, [root, conflict.path], content.text)
  useEffect(() => onUnsaved(kept.isEdited), [onUnsaved, kept.isEdited])

  async function edit(text: string): Promise<void> {
    if (kept.isOutdated) return kept.set(text)
    const state = saving.current
    if (!isDrafting && !state.isBusy) state.hash = content.hash
    state.next = text
    setDraft({ text, savedAt: Infinity })
    if (state.isBusy) return
    state.isBusy = true
    onUnsaved(true)
    let refused: Refused | undefined
    let latest = text
    while (state.next !== null) {
      latest = state.next
      state.next = null
      const reply = await request('merge.saveConflict', {
        root,
        path: conflict.path,
        text: latest,
        baseHash: state.hash,
      })
      refused = reply.ok ? undefined : reply
      if (reply.ok) state.hash = reply.value
    }
    state.isBusy = false
    setRefusal(refused)
    if (refused) kept.set(latest)
    else kept.discard()
    setDraft({ text: latest, savedAt: rereadDisk() })
    onUnsaved(refused !== undefined)
  }

  const { name, base, first } = resolution
  return (
    <>
      <InlineRefusal refusal={refusal} />
      {kept.isEdited && (
        <div className="actions actions-end pane-note">
          <DraftNote draft={kept} />
          <Button disabled={kept.isOutdated} onClick={() => void edit(kept.value)}>
            {t('common.save')}
          </Button>
        </div>
      )}
      {!content.editable && <p className="pane-note">{t('merge.notEditable')}</p>}
      <Suspense fallback={<Loading />}>
        <ConflictEditor
          path={conflict.path}
          text={isDrafting ? draft.text : kept.value}
          readOnly={!content.editable || resolution.isSessionWorking}
          names={first === 'own' ? [name, base] : [base, name]}
          onChange={(text) => void edit(text)}
        />
      </Suspense>
    </>
  )
}

function ConflictFile(props: ConflictFileProps): ReactNode {
  const { t } = useTranslation()
  const { root, resolution, conflict, onUnsaved } = props
  const { path, isText, missing, chosen } = conflict
  const { reply, version } = useDiskQuery('merge.readConflict', { root, path })
  const { change, refusal } = useChanger(rereadDisk)
  const [choices, setChoices] = useState(0)
  const names = { own: resolution.name, base: resolution.base }

  async function choose(side: Side): Promise<void> {
    await change('merge.chooseSide', { root, path, side })
    setChoices(choices + 1)
    onUnsaved(false)
  }
  const choice = (side: Side, label: string): ReactNode => (
    <Button
      key={side}
      aria-pressed={chosen === side}
      disabled={resolution.isSessionWorking}
      onClick={() => void choose(side)}
    >
      <span className="truncate">{label}</span>
    </Button>
  )
  const why = missing
    ? t('merge.missing', { name: names[missing], other: names[missing === 'own' ? 'base' : 'own'] })
    : t(isText ? 'merge.wholeFile' : 'merge.notText')

  return (
    <section className="conflict-file" aria-label={path}>
      <div className="conflict-sides">
        <p className={isText ? 'muted' : 'conflict-why'}>{why}</p>
        {(['own', 'base'] as const).map((side) =>
          choice(side, t(side === missing ? 'merge.deleteAs' : 'merge.useSide', { name: names[side] })),
        )}
        {!isText && choice('disk', t('merge.useDisk'))}
      </div>
      <InlineRefusal refusal={refusal} />
      <Loaded reply={reply}>
        {(content) => {
          if (content.kind === 'text')
            return <EditedText key={choices} {...props} content={content} version={version} />
          if (content.kind === 'image') return <img className="conflict-image" src={content.url} alt={path} />
          return (
            <p className="pane-note">{t(content.kind === 'absent' ? 'merge.deleted' : 'merge.notShown')}</p>
          )
        }}
      </Loaded>
    </section>
  )
}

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
