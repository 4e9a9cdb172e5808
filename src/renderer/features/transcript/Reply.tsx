import { type ReactNode, useEffect } from 'react'
import { useTranslation } from 'react-i18next'
import { useConversation } from '../../state/session/conversation'
import { moveFold, useFold } from '../../state/core/reading'
import type { SessionRef } from '../../state/session/sessions'
import { Fold } from '../../ui/Fold'
import { Markdown } from './Markdown'
import type { RowProps } from './row-props'

interface ReplyProps {
  foldKey: string
  text: string
  reasoning: string
  streaming: boolean
}

function Reply({ foldKey, text, reasoning, streaming }: ReplyProps): ReactNode {
  const { t } = useTranslation()
  const fold = useFold(foldKey)
  return (
    <>
      {reasoning.trim() && (
        <Fold {...fold} summary={t('transcript.reasoning')}>
          <div className="reasoning">
            <Markdown text={reasoning} streaming={streaming} />
          </div>
        </Fold>
      )}
      {text.trim() && <Markdown text={text} streaming={streaming} />}
    </>
  )
}

export function FinishedReply({ id, row }: RowProps<'assistant'>): ReactNode {
  const { t } = useTranslation()
  const { text, reasoning, finish, warnings = [] } = row
  const empty = !text.trim() && !reasoning.trim() && warnings.length === 0
  const remark = finish === 'complete' ? empty && 'empty' : finish
  return (
    <>
      <Reply foldKey={id} text={text} reasoning={reasoning} streaming={false} />
      {remark && <p className="reply-remark">{t(`transcript.finish.${remark}`)}</p>}
      {warnings.map(({ kind, detail }) => (
        <p key={kind + detail} className="reply-remark">
          {t(`transcript.warning.${kind}`, { detail })}
        </p>
      ))}
    </>
  )
}

export function LiveReply({ session }: { session: SessionRef }): ReactNode {
  const text = useConversation(({ live }) => live.text)
  const reasoning = useConversation(({ live }) => live.reasoning)
  const foldKey = `live:${session.sessionId}`

  // Reasoning that the user is reading stays open when the finished reply takes this row's place.
  useEffect(
    () =>
      useConversation.subscribe(({ live, transcript }, before) => {
        const finishedId = transcript.order[before.transcript.order.length]
        if (before.live.reasoning && !live.reasoning && finishedId) moveFold(foldKey, finishedId)
      }),
    [foldKey],
  )

  if (!text.trim() && !reasoning.trim()) return <div className="row-to-come" />
  return (
    <div className="row row-assistant" aria-busy>
      <Reply foldKey={foldKey} text={text} reasoning={reasoning} streaming />
    </div>
  )
}
