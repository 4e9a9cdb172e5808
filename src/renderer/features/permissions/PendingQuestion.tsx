import './question.css'
import { type ComponentType, type ReactNode, useId, useState } from 'react'
import { useTranslation } from 'react-i18next'
import { Eye, Pencil } from 'lucide-react'
import type { Answer, Choice, ChoiceQuestion, PlanAnswer, PlanQuestion } from '#contract/questions'
import { useConversation } from '../../state/session/conversation'
import type { SessionRef } from '../../state/session/sessions'
import {
  type AnswerDraft,
  answerQuestion,
  changeAnswerDraft,
  useAnswerDraft,
} from '../../state/session/answers'
import { Button } from '../../ui/Button'
import { Form } from '../../ui/Form'
import { useArmed } from '../../ui/arming'
import { Segments } from '../../ui/Segments'
import { PermissionDialog } from './PermissionDialog'
import { ARMING_MS, QuestionCard, type QuestionProps } from './QuestionCard'

interface Selection {
  labels: string[]
  ownWords: string
}

const nothingChosen: Selection = { labels: [], ownWords: '' }

interface ChoiceFieldProps {
  choice: Choice
  selection: Selection
  onChange: (selection: Selection) => void
}

function ChoiceField({ choice, selection, onChange }: ChoiceFieldProps): ReactNode {
  const { t } = useTranslation()
  const name = useId()
  const { labels, ownWords } = selection

  function toggle(label: string): void {
    if (!choice.multiSelect) return onChange({ labels: [label], ownWords: '' })
    onChange({
      ownWords,
      labels: labels.includes(label) ? labels.filter((one) => one !== label) : [...labels, label],
    })
  }

  return (
    <fieldset className="choice">
      <legend>
        {choice.header && <span className="choice-header">{choice.header}</span>} {choice.question}
      </legend>
      {choice.options.map(({ label, description }, index) => (
        <label key={index} className="choice-option">
          <input
            type={choice.multiSelect ? 'checkbox' : 'radio'}
            name={name}
            checked={labels.includes(label)}
            onChange={() => toggle(label)}
          />
          <span>
            {label} {description && <span className="choice-description">{description}</span>}
          </span>
        </label>
      ))}
      <input
        className="input"
        aria-label={t('choice.ownWords')}
        placeholder={t('choice.ownWords')}
        value={ownWords}
        onChange={(event) =>
          onChange({ labels: choice.multiSelect ? labels : [], ownWords: event.target.value })
        }
      />
    </fieldset>
  )
}

function ChoiceDialog({ session, question, waiting }: QuestionProps<ChoiceQuestion>): ReactNode {
  const { t } = useTranslation()
  const { refusal } = useAnswerDraft(session, question)
  const onAnswer = (answer: Answer): void => void answerQuestion(session, question, answer)
  const [selections, setSelections] = useState<Record<number, Selection>>({})
  const answered = question.choices.flatMap((choice, index): [string, string][] => {
    const { labels, ownWords } = selections[index] ?? nothingChosen
    const text = [...labels, ownWords.trim()].filter(Boolean).join(', ')
    return text ? [[choice.question, text]] : []
  })

  return (
    <QuestionCard
      label={t('choice.title')}
      heading={t('choice.heading', { count: question.choices.length })}
      waiting={waiting}
      refusal={refusal}
    >
      <Form
        className="choice-form"
        onSubmit={() => onAnswer({ kind: 'choice', answers: Object.fromEntries(answered) })}
      >
        <div className="question-body">
          {question.choices.map((choice, index) => (
            <ChoiceField
              key={index}
              choice={choice}
              selection={selections[index] ?? nothingChosen}
              onChange={(selection) => setSelections({ ...selections, [index]: selection })}
            />
          ))}
        </div>
        <div className="actions">
          <Button type="submit" variant="primary" disabled={answered.length === 0}>
            {t('choice.answer')}
          </Button>
          <Button onClick={() => onAnswer({ kind: 'choice', answers: {} })}>{t('choice.skip')}</Button>
        </div>
      </Form>
    </QuestionCard>
  )
}

type MarkdownView = ComponentType<{ text: string }>

interface PlanDialogProps extends QuestionProps<PlanQuestion> {
  Markdown: MarkdownView
}

function PlanDialog({ session, question, waiting, Markdown }: PlanDialogProps): ReactNode {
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

/** The oldest question that the session is waiting on. */
export function PendingQuestion({
  session,
  Markdown,
}: {
  session: SessionRef
  Markdown: MarkdownView
}): ReactNode {
  const questions = useConversation(({ state }) => state.questions)
  const [question] = questions
  if (!question) return null

  const shared = { session, waiting: questions.length - 1 }
  switch (question.kind) {
    case 'permission':
      return <PermissionDialog key={question.callId} {...shared} question={question} />
    case 'plan':
      return <PlanDialog key={question.id} {...shared} question={question} Markdown={Markdown} />
    case 'choice':
      return <ChoiceDialog key={question.id} {...shared} question={question} />
  }
}
