import { Eye, Pencil } from 'lucide-react'
import type { ComponentType, ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import type { PlanAnswer, PlanQuestion } from '#contract/questions'
import {
  type AnswerDraft,
  answerQuestion,
  changeAnswerDraft,
  useAnswerDraft,
} from '../../state/session/answers'
import { useConversation } from '../../state/session/conversation'
import { useArmed } from '../../ui/arming'
import { Button } from '../../ui/Button'
import { Segments } from '../../ui/Segments'
import { ARMING_MS, QuestionCard, type QuestionProps } from './QuestionCard'

export type MarkdownView = ComponentType<{ text: string }>

interface PlanDialogProps extends QuestionProps<PlanQuestion> {
  Markdown: MarkdownView
}

export function PlanDialog({ session, question, waiting, Markdown }: PlanDialogProps): ReactNode {
  const { t } = useTranslation()
  const draft = useAnswerDraft(session, question)
  const armed = useArmed(question.id, ARMING_MS)
  const modes = useConversation(({ state }) => state.modes).filter((one) => one !== 'plan')
  const { plan = question.plan, note = '', isEditing = false } = draft
  const mode = modes.find((one) => one === draft.mode) ?? 'default'
  const canApprove = armed && plan.trim() !== ''

  const change = (changed: AnswerDraft): void => changeAnswerDraft(session, question, changed)
  const answer = (into?: PlanAnswer['mode']): void =>
    void answerQuestion(session, question, { kind: 'plan', plan, comments: note.trim(), mode: into })

  return (
    <QuestionCard
      label={t('plan.title')}
      heading={t('plan.heading')}
      waiting={waiting}
      refusal={draft.refusal}
    >
      {isEditing ? (
        <textarea
          className="plan-text"
          aria-label={t('plan.text')}
          spellCheck={false}
          value={plan}
          onChange={(event) => change({ plan: event.target.value })}
        />
      ) : (
        <div className="plan-text" tabIndex={0}>
          <Markdown text={plan} />
        </div>
      )}
      <div className="plan-notes">
        <textarea
          className="input"
          rows={1}
          aria-label={t('plan.comments')}
          placeholder={t('plan.commentsPlaceholder')}
          value={note}
          onChange={(event) => change({ note: event.target.value })}
          onKeyDown={(event) => {
            if (event.key !== 'Enter' || event.shiftKey) return
            event.preventDefault()
            if (note.trim()) answer()
          }}
        />
        <Button onClick={(event) => event.detail <= 1 && answer()}>{t('plan.sendBack')}</Button>
      </div>
      <div className="actions">
        <Button
          variant="primary"
          aria-disabled={!canApprove}
          onClick={(event) => canApprove && event.detail <= 1 && answer(mode)}
        >
          {t('plan.approve')}
        </Button>
        <Segments
          small
          label={t('plan.into')}
          value={mode}
          options={modes.map((one) => [one, t(one === 'auto' ? 'mode.autoPreview' : `mode.name.${one}`)])}
          onChange={(chosen) => change({ mode: chosen })}
        />
        <Button
          variant="quiet"
          className="plan-switch"
          icon={isEditing ? Eye : Pencil}
          onClick={() => change({ isEditing: !isEditing })}
        >
          {t(isEditing ? 'plan.view' : 'plan.edit')}
        </Button>
      </div>
    </QuestionCard>
  )
}
