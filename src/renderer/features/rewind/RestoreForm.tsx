import { type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import {
  canOverrule,
  type RestoreChoice,
  type RestoreItem,
  type RestorePreview,
  type RestoreTarget,
} from '#contract/restores'
import { useConversation } from '../../state/conversation'
import { applyRestore } from '../../state/rewind'
import type { SessionRef } from '../../state/sessions'
import { closeOverlay, focusComposer } from '../../state/view'
import { Button } from '../../ui/Button'
import { RestoreNotes } from '../../ui/RestoreNotes'
import { Segments } from '../../ui/Segments'
import { RestoreFiles } from './RestoreFiles'

type Extent = 'both' | 'code' | 'conversation'

const EXTENTS: Extent[] = ['both', 'code', 'conversation']

function choiceOf(preview: RestorePreview, ticked: ReadonlySet<string>, extent: Extent): RestoreChoice {
  const idsOf = (keep: (item: RestoreItem) => boolean): string[] =>
    extent === 'conversation' ? [] : preview.items.filter(keep).map((item) => item.id)
  return {
    target: preview.target,
    // What is in the way is still asked for, so that the outcome names it as left alone.
    items: idsOf((item) => ticked.has(item.id) || (item.obstacle !== undefined && !item.uncertain)),
    overwrite: idsOf((item) => ticked.has(item.id) && canOverrule(item.obstacle)),
    conversation: preview.canMoveConversation && extent !== 'code',
  }
}

function QuotedMessage({ target }: { target: RestoreTarget }): ReactNode {
  const id = target.kind === 'message' ? target.message : target.kind === 'turn' ? target.turn : undefined
  const row = useConversation(({ transcript }) => transcript.byId[id ?? ''])
  return row?.kind === 'user' && <p className="rewind-quote">{row.text.slice(0, 400)}</p>
}

interface RestoreFormProps {
  session: SessionRef
  preview: RestorePreview
  onBack: (() => void) | undefined
}

export function RestoreForm({ session, preview, onBack }: RestoreFormProps): ReactNode {
  const { t } = useTranslation()
  const { target, items } = preview
  const [extent, setExtent] = useState<Extent>('both')
  const [applying, setApplying] = useState(false)
  const [ticked, setTicked] = useState<ReadonlySet<string>>(
    () => new Set(items.filter((item) => !item.uncertain && !item.obstacle).map((item) => item.id)),
  )
  const choice = choiceOf(preview, ticked, extent)
  const withFiles = extent !== 'conversation'

  async function apply(): Promise<void> {
    setApplying(true)
    await applyRestore(session, choice)
    closeOverlay()
    focusComposer()
  }

  return (
    <>
      <QuotedMessage target={target} />
      {target.kind === 'message' && (
        <Segments
          label={t('rewind.extent.title')}
          value={extent}
          options={EXTENTS.map((one) => [one, t(`rewind.extent.${one}`)])}
          onChange={setExtent}
        />
      )}
      {!withFiles && <p className="muted">{t('rewind.filesStay')}</p>}
      {withFiles && items.length === 0 && <p className="muted">{t('rewind.noFiles')}</p>}
      {withFiles && items.length > 0 && (
        <RestoreFiles session={session} preview={preview} ticked={ticked} onTick={setTicked} />
      )}
      {withFiles && <RestoreNotes preview={preview} />}
      <div className="actions actions-end">
        <span className="rewind-promise restore-note">{t('rewind.recoverable')}</span>
        <Button onClick={onBack ?? closeOverlay}>{t(onBack ? 'rewind.back' : 'common.cancel')}</Button>
        <Button
          variant="primary"
          autoFocus
          disabled={applying || !(choice.conversation || (withFiles && ticked.size > 0))}
          // An Enter still held from the message box must not confirm.
          onKeyDown={(event) => event.repeat && event.preventDefault()}
          onClick={() => void apply()}
        >
          {t(applying ? 'rewind.restoring' : `rewind.confirm.${target.kind}`)}
        </Button>
      </div>
    </>
  )
}
