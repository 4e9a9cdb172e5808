import { type ReactNode, useId, useState } from 'react'
import { useTranslation } from 'react-i18next'
import type { Answer, Choice, ChoiceQuestion } from '#contract/questions'
import { answerQuestion, useAnswerDraft } from '../../state/session/answers'
import { Button } from '../../ui/Button'
import { Form } from '../../ui/Form'
import { QuestionCard, type QuestionProps } from './QuestionCard'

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

export function ChoiceDialog({ session, question, waiting }: QuestionProps<ChoiceQuestion>): ReactNode {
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
