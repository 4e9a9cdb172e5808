import './turn-end.css'
import { CircleAlert, CirclePause, CircleStop } from 'lucide-react'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import type { TurnFailure } from '#contract/errors'
import { isGoalOpen } from '#contract/goal-state'
import { isWorking, useConversation } from '../../state/session/conversation'
import { continueTurn } from '../../state/session/turns'
import { showModelPicker } from '../../state/session/user-commands'
import { focusComposer, openOverlay } from '../../state/core/view'
import { useSessionModel } from '../../state/session/model'
import { Button } from '../../ui/Button'
import { Output } from '../../ui/Output'
import type { RowProps } from './row-props'

const FIXED_IN_SETTINGS = new Set<TurnFailure['kind']>([
  'auth',
  'not-found',
  'no-model',
  'no-provider',
  'unreachable',
  'not-a-model',
  'quota',
])

const ASIDES = ['model', 'compaction', 'review', 'check', 'accepted', 'baseline', 'shell']

function ModelSettingsButton(): ReactNode {
  const { t } = useTranslation()
  const provider = useSessionModel().name
  return <Button onClick={() => openOverlay({ kind: 'settings', provider })}>{t('end.modelSettings')}</Button>
}

export function TurnEnd({ id, session, row: { outcome, failure } }: RowProps<'end'>): ReactNode {
  const { t } = useTranslation()
  // Another model or a summary is how some failures are fixed, so their rows do not end the offer.
  const canContinue = useConversation((conversation) => {
    const { order, byId, goal } = conversation.transcript
    // The goal's bar has Resume.
    if (outcome === 'stopped' && isGoalOpen(goal)) return false
    return (
      !isWorking(conversation) && order.findLast((other) => !ASIDES.includes(byId[other]?.kind ?? '')) === id
    )
  })
  const wording =
    outcome === 'failed' ? (`failure.${failure?.kind ?? 'internal'}` as const) : (`end.${outcome}` as const)
  const tone = outcome === 'failed' || outcome === 'stopped' ? outcome : 'paused'
  const Icon = { failed: CircleAlert, stopped: CircleStop, paused: CirclePause }[tone]

  return (
    <div
      className="turn-end"
      data-tone={canContinue ? tone : 'past'}
      role={canContinue && tone === 'failed' ? 'alert' : undefined}
    >
      <Icon size={15} aria-hidden />
      <div className="turn-end-text">
        <strong>{t(`${wording}.title`)}</strong>
        {canContinue && <p className="muted">{t(`${wording}.next`)}</p>}
        {failure?.detail && <Output text={[failure.endpoint, failure.detail].filter(Boolean).join('\n')} />}
        {canContinue && outcome !== 'blocked' && (
          <div className="actions">
            <Button
              variant={tone === 'stopped' ? 'default' : 'primary'}
              onClick={() => {
                continueTurn(session)
                focusComposer()
              }}
            >
              {t('end.continue')}
            </Button>
            {failure?.kind === 'no-provider' && (
              <Button onClick={() => showModelPicker(session.sessionId)}>{t('model.choose')}</Button>
            )}
            {failure && FIXED_IN_SETTINGS.has(failure.kind) && <ModelSettingsButton />}
          </div>
        )}
      </div>
    </div>
  )
}
