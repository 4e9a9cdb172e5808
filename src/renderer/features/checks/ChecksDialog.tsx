import './checks-dialog.css'
import { Plus } from 'lucide-react'
import { type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import type { ProjectChecks } from '#contract/project-checks'
import { useDraft } from '../../state/core/drafts'
import { useChanger } from '../../state/core/query'
import { closeOverlay, openOverlay, type Overlay } from '../../state/core/view'
import { type CheckChoice, checksDrafts, findOrigin, useProjectChecks } from '../../state/session/checks'
import { Button } from '../../ui/Button'
import { DraftNote } from '../../ui/DraftNote'
import { Form, TextInput } from '../../ui/Form'
import { Loaded } from '../../ui/Loaded'
import { Modal } from '../../ui/Modal'
import { InlineRefusal } from '../../ui/RefusalText'

type ChecksOverlay = Extract<Overlay, { kind: 'checks' }>

const NEW_LINE: CheckChoice = { command: '', isChosen: true }

/** The confirmed checks, then the other suggestions. */
function listChoices({ commands, suggestions, isFixed }: ProjectChecks): CheckChoice[] {
  const confirmed = (commands ?? []).map((command) => ({ command, isChosen: true }))
  const others = suggestions
    .filter(({ command }) => !isFixed && !commands?.includes(command))
    .map(({ command, file, isRecommended }) => ({
      command,
      file,
      isChosen: isRecommended && !commands?.length,
    }))
  return confirmed.length + others.length > 0 || isFixed ? [...confirmed, ...others] : [NEW_LINE]
}

interface ChecksFormProps extends Pick<ChecksOverlay, 'root' | 'next'> {
  checks: ProjectChecks
  /** Absent in Settings, where the form stays. */
  onClose?: () => void
}

function ChecksForm({ root, next, checks, onClose }: ChecksFormProps): ReactNode {
  const { t } = useTranslation()
  const { refusal, isBusy, change } = useChanger()
  const saved = listChoices(checks)
  const draft = useDraft(checksDrafts, findOrigin(root), saved)
  const [added, setAdded] = useState<number>()
  const { isFixed } = checks
  const choices = isFixed ? saved : draft.value
  const commands = choices.flatMap(({ command, isChosen }) => (isChosen && command.trim()) || [])
  const canSave = !isFixed && !isBusy && !draft.isOutdated && (commands.length > 0 || !next)
  const isSaved = !draft.isEdited && JSON.stringify(commands) === JSON.stringify(checks.commands)
  const isUnknown = !checks.commands?.length && checks.suggestions.length === 0

  function edit(index: number, choice: CheckChoice): void {
    draft.set(choices.with(index, choice))
  }
  function addLine(): void {
    setAdded(choices.length)
    draft.set([...choices, NEW_LINE])
  }
  async function save(): Promise<void> {
    if (!canSave || !(await change('checks.save', { root, commands })).ok) return
    draft.finish()
    onClose?.()
    next?.start()
  }

  return (
    <Form className="form" onSubmit={save}>
      <p className="muted small-print">{t('checks.meaning')}</p>
      {(isFixed || isUnknown) && <p>{t(isFixed ? 'checks.fixed' : 'checks.noneFound')}</p>}
      <fieldset className="check-choices" disabled={isFixed} aria-label={t('checks.title')}>
        {choices.map((choice, index) => (
          <div key={index} className="check-choice" data-chosen={choice.isChosen}>
            <input
              type="checkbox"
              aria-label={t('checks.use', { command: choice.command })}
              checked={choice.isChosen}
              onChange={({ target }) => edit(index, { ...choice, isChosen: target.checked })}
            />
            <TextInput
              aria-label={t('checks.command', { number: index + 1 })}
              placeholder={t('checks.example')}
              autoFocus={index === added || (onClose && isUnknown && index === 0)}
              value={choice.command}
              onChange={(command) => edit(index, { command, isChosen: true })}
            />
            {choice.file !== undefined && (
              <span className="truncate muted small-print">{choice.file ?? t('checks.fromMerging')}</span>
            )}
          </div>
        ))}
        {!isFixed && (
          <Button variant="quiet" icon={Plus} onClick={addLine}>
            {t('checks.add')}
          </Button>
        )}
      </fieldset>
      {!isFixed && <p className="saved-in">{t('checks.savedIn')}</p>}
      <InlineRefusal refusal={refusal} />
      <div className="actions actions-end">
        {!isFixed && <DraftNote draft={draft} />}
        {onClose && <Button onClick={onClose}>{t('common.cancel')}</Button>}
        {!isFixed && (
          <Button type="submit" variant="primary" disabled={!canSave || (isSaved && !onClose)}>
            {t(next ? `checks.saveAnd.${next.action}` : isSaved && !onClose ? 'draft.saved' : 'common.save')}
          </Button>
        )}
      </div>
    </Form>
  )
}

export function ChecksSettings({ root }: { root: string }): ReactNode {
  return <Loaded reply={useProjectChecks(root)}>{(checks) => <ChecksForm {...{ root, checks }} />}</Loaded>
}

/** For work that needs checks before it can go on. */
export function ChecksDialog({ root, next, back }: Omit<ChecksOverlay, 'kind'>): ReactNode {
  const { t } = useTranslation()
  const close = (): void => (back ? openOverlay(back) : closeOverlay())
  const reply = useProjectChecks(root)
  // The dialog gives its first control the focus, so it waits for the list.
  if (!reply) return null
  return (
    <Modal title={t('checks.title')} onClose={close}>
      <Loaded reply={reply}>{(checks) => <ChecksForm {...{ root, next, checks }} onClose={close} />}</Loaded>
    </Modal>
  )
}
