import { type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import { canOverrule, type RestoreChoice, type RestorePreview, type RestoreTarget } from '#contract/restores'
import { useConversation } from '../../state/session/conversation'
import { applyRestore, useRestoring } from '../../state/session/rewind'
import type { SessionRef } from '../../state/session/sessions'
import { closeOverlay, focusComposer } from '../../state/core/view'
import { Button } from '../../ui/Button'
import { RestoreNotes } from '../../ui/RestoreNotes'
import { Segments } from '../../ui/Segments'
import { RestoreFiles } from './RestoreFiles'

type Extent = 'both' | 'code' | 'conversation'

const EXTENTS: Extent[] = ['both', 'code', 'conversation']

function choiceOf(preview: RestorePreview, ticked: ReadonlySet<string>, extent: Extent): RestoreChoice {
  const offered = extent === 'conversation' ? [] : preview.items
  // What is in the way is still asked for, so that the outcome names it as left alone.
  const asked = offered.filter(
    (item) => ticked.has(item.id) || (item.obstacle !== undefined && !item.uncertain),
  )
  return {
    target: preview.target,
    items: asked.map((item) => item.id),
    overwrite: asked
      .filter((item) => ticked.has(item.id) && canOverrule(item.obstacle))
      .map((item) => item.version),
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
  const applying = useRestoring()
  const [ticked, setTicked] = useState<ReadonlySet<string>>(
    () => new Set(items.filter((item) => !item.uncertain && !item.obstacle).map((item) => item.id)),
  )
  const choice = choiceOf(preview, ticked, extent)
  const withFiles = extent !== 'conversation'
  // The next undo then goes to the turn before.
  const isPassingOver = target.kind === 'turn' && ticked.size === 0 && items.every((item) => item.uncertain)

  async function apply(): Promise<void> {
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
        <Button disabled={applying} onClick={onBack ?? closeOverlay}>
          {t(onBack ? 'rewind.back' : 'common.cancel')}
        </Button>
        <Button
          variant="primary"
          autoFocus
          disabled={applying || !(choice.conversation || isPassingOver || (withFiles && ticked.size > 0))}
          // An Enter still held from the message box must not confirm.
          onKeyDown={(event) => event.repeat && event.preventDefault()}
          onClick={() => void apply()}
        >
          {t(
            applying
              ? 'rewind.restoring'
              : isPassingOver
                ? 'rewind.passOver'
                : `rewind.confirm.${target.kind}`,
          )}
        </Button>
      </div>
    </>
  )
}
