import { type ReactNode, useId, useRef, useState } from 'react'
import { flushSync } from 'react-dom'
import { useTranslation } from 'react-i18next'
import { z } from 'zod'
import {
  type Elicitation,
  type ElicitationAnswer,
  type ElicitationField,
  type FieldProblem,
  type FieldValue,
  findFieldProblem,
} from '#contract/mcp-elicitation'
import { defineDrafts, useDraft } from '../../state/core/drafts'
import { Button } from '../../ui/Button'
import { Form, TextInput } from '../../ui/Form'

/** What a control holds. A number stays text while it is typed. */
const typedSchema = z.union([z.string(), z.boolean(), z.array(z.string())])
type Typed = z.infer<typeof typedSchema>

/** By the field's position. */
const byField = z.record(z.string(), typedSchema)
const answers = defineDrafts('elicitation', z.object({ values: byField, secrets: byField }), {
  withoutSecrets: (draft) => ({ ...draft, secrets: {} }),
})
const UNTOUCHED: Record<'values' | 'secrets', z.infer<typeof byField>> = { values: {}, secrets: {} }
const INPUT_TYPES = { email: 'email', uri: 'url', date: 'date', 'date-time': 'datetime-local' }

function showDefault({ type, format, default: value }: ElicitationField): Typed {
  if (value === undefined) return type === 'boolean' ? false : type === 'choices' ? [] : ''
  if (format !== 'date-time' || typeof value !== 'string')
    return typeof value === 'number' ? String(value) : value
  const time = new Date(value)
  return new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toISOString().slice(0, 16)
}

/** An emptied field is left out, and so gets its default. */
function readValue(field: ElicitationField, typed: Typed): FieldValue | undefined {
  if (typeof typed === 'boolean') return typed
  if (Array.isArray(typed)) return typed.length > 0 || field.isRequired || field.default ? typed : undefined
  if (typed.trim() === '' || typed === showDefault(field)) return field.default
  if (field.type === 'number' || field.type === 'integer') return Number(typed.normalize('NFKC'))
  if (field.format === 'date-time') return new Date(typed).toJSON() ?? typed
  return field.format ? typed.trim() : typed
}

interface FieldProps {
  field: ElicitationField
  typed: Typed
  problem: FieldProblem | null
  onChange: (typed: Typed) => void
}

function Control({ field, typed, problem, onChange, id }: FieldProps & { id: string }): ReactNode {
  const { t } = useTranslation()
  const { type, options, format, isSecret, isRequired } = field
  const shared = { 'aria-invalid': problem !== null, 'aria-describedby': `${id}-note` }
  if (typeof typed === 'boolean')
    return <input id={id} type="checkbox" {...shared} checked={typed} onChange={() => onChange(!typed)} />
  if (Array.isArray(typed))
    return (
      <div className="elicitation-options" role="group" aria-labelledby={`${id}-label`}>
        {options.map(({ value, title }) => (
          <label key={value} className="choice-option">
            <input
              type="checkbox"
              {...shared}
              checked={typed.includes(value)}
              onChange={({ target }) =>
                onChange(target.checked ? [...typed, value] : typed.filter((one) => one !== value))
              }
            />
            {title}
          </label>
        ))}
      </div>
    )
  if (type === 'choice')
    return (
      <select
        id={id}
        className="input"
        {...shared}
        required={isRequired}
        value={typed}
        onChange={({ target }) => onChange(target.value)}
      >
        {field.default === undefined && <option value="">{t('elicitation.choose')}</option>}
        {options.map(({ value, title }) => (
          <option key={value} value={value}>
            {title}
          </option>
        ))}
      </select>
    )
  return (
    <TextInput
      id={id}
      type={isSecret ? 'password' : format ? INPUT_TYPES[format] : 'text'}
      inputMode={type === 'text' ? undefined : 'decimal'}
      placeholder={isSecret ? undefined : field.default?.toString()}
      required={isRequired}
      {...shared}
      value={typed}
      onChange={onChange}
    />
  )
}

function FormField(props: FieldProps): ReactNode {
  const { t } = useTranslation()
  const id = useId()
  const { field, problem } = props
  const { type, title, description, isRequired, least, most } = field
  return (
    <div className="elicitation-field" data-type={type}>
      <div>
        <label id={`${id}-label`} htmlFor={id}>
          {title}
        </label>
        {isRequired && type !== 'boolean' && (
          <span className="muted small-print"> {t('elicitation.required')}</span>
        )}
      </div>
      <Control {...props} id={id} />
      <p id={`${id}-note`} className={problem ? 'small-print bad' : 'small-print muted'}>
        {problem
          ? t(`elicitation.problem.${problem}`, { least, most })
          : description !== title && description}
      </p>
    </div>
  )
}

interface ElicitationFormProps {
  sessionId: string
  request: Extract<Elicitation, { mode: 'form' }>
  isArmed: boolean
  /** Gives whether the answer was taken. */
  onAnswer: (action: ElicitationAnswer['action'], content?: ElicitationAnswer['content']) => Promise<boolean>
}

export function ElicitationForm({ sessionId, request, isArmed, onAnswer }: ElicitationFormProps): ReactNode {
  const { t } = useTranslation()
  const { server, message, fields } = request
  // Not by the question's id: a server that has stopped waiting asks the same again in the next call.
  const shape = fields.map(({ name, type }) => `${name}:${type}`).join()
  const draft = useDraft(answers, [sessionId, server, message, shape], UNTOUCHED)
  const [showsProblems, setShowsProblems] = useState(false)
  const body = useRef<HTMLDivElement>(null)
  const rows = fields.map((field, index) => {
    const part = field.isSecret ? 'secrets' : 'values'
    const typed = draft.value[part][index] ?? showDefault(field)
    const value = readValue(field, typed)
    const onChange = (next: Typed): void => draft.change({ [part]: { ...draft.value[part], [index]: next } })
    return { field, typed, value, problem: findFieldProblem(field, value), onChange }
  })

  async function submit(): Promise<void> {
    if (!isArmed) return
    if (rows.some(({ problem }) => problem)) {
      flushSync(() => setShowsProblems(true))
      const invalid = body.current?.querySelector<HTMLElement>('[aria-invalid="true"]')
      invalid?.focus()
      return invalid?.closest('.elicitation-field')?.scrollIntoView({ block: 'nearest' })
    }
    const given = rows.flatMap(({ field, value }): [string, FieldValue][] =>
      value === undefined ? [] : [[field.name, value]],
    )
    if (await onAnswer('accept', Object.fromEntries(given))) draft.discard()
  }

  return (
    <Form className="choice-form" noValidate onSubmit={submit}>
      <div ref={body} className="question-body">
        <p className="elicitation-message">{message}</p>
        <div className="elicitation-fields">
          {rows.map(({ field, typed, problem, onChange }) => (
            <FormField
              key={field.name}
              {...{ field, typed, onChange }}
              problem={showsProblems ? problem : null}
            />
          ))}
        </div>
      </div>
      <div className="actions">
        <Button type="submit" variant="primary" aria-disabled={!isArmed}>
          {t(fields.length > 0 ? 'elicitation.submit' : 'elicitation.accept')}
        </Button>
        <Button onClick={() => void onAnswer('decline')}>{t('elicitation.decline')}</Button>
        <Button variant="quiet" onClick={() => void onAnswer('cancel')}>
          {t('common.cancel')}
        </Button>
        {fields.length > 0 && (
          <p className="elicitation-recipient small-print muted">{t('elicitation.recipient', { server })}</p>
        )}
      </div>
    </Form>
  )
}
