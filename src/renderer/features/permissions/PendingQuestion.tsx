import './question.css'
import { type ComponentType, type ReactNode, useId } from 'react'
import { useTranslation } from 'react-i18next'
import { Eye, Pencil } from 'lucide-react'
import type { SessionState } from '#contract/events'
import type { PermissionsView } from '#contract/permissions'
import type { Answer, Choice, ChoiceQuestion, PlanAnswer, PlanQuestion } from '#contract/questions'
import { hasBlockingProblem, usePermissionsView } from '../../state/core/permissions'
import { useConversation } from '../../state/session/conversation'
import type { SessionRef } from '../../state/session/sessions'
import {
  type AnswerDraft,
  answerQuestion,
  changeAnswerDraft,
  formatSelection,
  type Selection,
  useAnswerDraft,
} from '../../state/session/answers'
import { Button } from '../../ui/Button'
import { Form } from '../../ui/Form'
import { useArmed } from '../../ui/arming'
import { Segments } from '../../ui/Segments'
import { ElicitationDialog } from './ElicitationDialog'
import { PermissionDialog } from './PermissionDialog'
import { ARMING_MS, QuestionCard, type QuestionProps } from './QuestionCard'
import { UnsentAnswers } from './UnsentAnswers'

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
    if (!choice.multiSelect) return onChange({ labels: [label], ownWords })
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
          // The first typed letter takes the place of a single option. An option picked later joins the words.
          onChange({ labels: choice.multiSelect || ownWords ? labels : [], ownWords: event.target.value })
        }
      />
    </fieldset>
  )
}

function ChoiceDialog({ session, question, waiting }: QuestionProps<ChoiceQuestion>): ReactNode {
  const { t } = useTranslation()
  const { refusal, selections = {} } = useAnswerDraft(session, question)
  const onAnswer = (answer: Answer): void => void answerQuestion(session, question, answer)
  const answered = question.choices.flatMap((choice, index): [string, string][] => {
    const text = formatSelection(selections[index] ?? nothingChosen)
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
              onChange={(selection) =>
                changeAnswerDraft(session, question, { selections: { ...selections, [index]: selection } })
              }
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
  modes: SessionState['modes']
  Markdown: MarkdownView
}

function PlanDialog({ session, question, waiting, modes: offered, Markdown }: PlanDialogProps): ReactNode {
  const { t } = useTranslation()
  const draft = useAnswerDraft(session, question)
  const armed = useArmed(question.id, ARMING_MS)
  const modes = offered.filter((one) => one !== 'plan')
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
      action={
        <Button
          variant="quiet"
          className="plan-switch"
          icon={isEditing ? Eye : Pencil}
          onClick={() => change({ isEditing: !isEditing })}
        >
          {t(isEditing ? 'plan.view' : 'plan.edit')}
        </Button>
      }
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
      <div className="actions plan-approval">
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
      </div>
    </QuestionCard>
  )
}

interface OldestQuestionProps extends Pick<SessionState, 'questions' | 'modes'> {
  session: SessionRef
  permissions: PermissionsView | null
  Markdown: MarkdownView
}

/** The oldest question that a session is waiting on. The session need not be on screen. */
export function OldestQuestion({
  session,
  questions,
  modes,
  permissions,
  Markdown,
}: OldestQuestionProps): ReactNode {
  const [question] = questions
  if (!question) return null

  const shared = { session, waiting: questions.length - 1 }
  switch (question.kind) {
    case 'permission':
      return (
        <PermissionDialog
          key={question.callId}
          {...shared}
          question={question}
          isBroken={hasBlockingProblem(permissions)}
        />
      )
    case 'plan':
      return (
        <PlanDialog key={question.id} {...shared} question={question} modes={modes} Markdown={Markdown} />
      )
    case 'elicitation':
      return <ElicitationDialog key={question.id} {...shared} question={question} />
    case 'choice':
      return <ChoiceDialog key={question.id} {...shared} question={question} />
  }
}

/** For the session on screen. */
export function PendingQuestion(props: Pick<OldestQuestionProps, 'session' | 'Markdown'>): ReactNode {
  const questions = useConversation(({ state }) => state.questions)
  const modes = useConversation(({ state }) => state.modes)
  return (
    <>
      <UnsentAnswers session={props.session} />
      <OldestQuestion {...props} questions={questions} modes={modes} permissions={usePermissionsView()} />
    </>
  )
}
