import './goal-options.css'
import { type ReactNode, useId } from 'react'
import { useTranslation } from 'react-i18next'
import { DEFAULT_GOAL_CAPS, MAX_GOAL_COMMANDS } from '#contract/goals'
import { focusComposer, openOverlay } from '../../state/core/view'
import { useProjectChecks } from '../../state/session/checks'
import { changeGoalDraft, parseGoalDraft, useGoalDraft } from '../../state/session/goals'
import { useMode } from '../../state/session/mode'
import type { SessionRef } from '../../state/session/sessions'
import { TextInput } from '../../ui/Form'
import { Switch } from '../../ui/Switch'

const CAPS = ['steps', 'minutes', 'usd', 'stalledRounds'] as const

export function GoalSwitch({ sessionId }: { sessionId: string }): ReactNode {
  const { t } = useTranslation()
  const { isOn } = useGoalDraft(sessionId)
  return (
    <label className="goal-switch" title={t('goal.meaning')}>
      <Switch
        aria-label={t('goal.name')}
        checked={isOn}
        onCheckedChange={(checked) => {
          changeGoalDraft(sessionId, { isOn: checked })
          focusComposer()
        }}
      />
      {t('goal.name')}
    </label>
  )
}

/** What the goal in the message box has to pass, and its caps. */
export function GoalOptions({ session }: { session: SessionRef }): ReactNode {
  const { t } = useTranslation()
  const id = useId()
  const { root, sessionId } = session
  const draft = useGoalDraft(sessionId)
  const reply = useProjectChecks(root)
  const mode = useMode(session)
  const checks = (reply?.ok && reply.value.commands) || []
  const parsed = parseGoalDraft(draft)
  const wrong = 'wrong' in parsed ? parsed.wrong : undefined

  return (
    // Esc would otherwise stop a running turn.
    <div className="goal-options" onKeyDown={(event) => event.key === 'Escape' && event.preventDefault()}>
      <label htmlFor={id}>{t('goal.until')}</label>
      <div className="goal-commands">
        <textarea
          id={id}
          className="input"
          rows={1}
          spellCheck={false}
          aria-invalid={wrong === 'commands'}
          placeholder={checks.join('\n') || t('goal.commandsHint')}
          value={draft.commands ?? checks.join('\n')}
          onChange={({ target }) => changeGoalDraft(sessionId, { commands: target.value })}
        />
        {reply && checks.length === 0 && (
          <button type="button" className="text-button" onClick={() => openOverlay({ kind: 'checks', root })}>
            {t('checks.choose')}
          </button>
        )}
      </div>
      <span>{t('goal.atMost')}</span>
      <div className="goal-caps">
        {CAPS.map((cap) => (
          <label key={cap}>
            <TextInput
              inputMode="decimal"
              aria-invalid={wrong === cap}
              placeholder={String(DEFAULT_GOAL_CAPS[cap])}
              value={draft.caps[cap] ?? ''}
              onChange={(text) => changeGoalDraft(sessionId, { caps: { ...draft.caps, [cap]: text } })}
            />
            {t(`goal.cap.${cap}`)}
          </label>
        ))}
      </div>
      {wrong ? (
        <p className="bad" role="alert">
          {wrong === 'commands' ? t('goal.tooManyCommands', { count: MAX_GOAL_COMMANDS }) : t('goal.badCap')}
        </p>
      ) : (
        (mode === 'default' || mode === 'acceptEdits') && <p>{t('goal.stillAsks')}</p>
      )}
    </div>
  )
}
