import './shell-row.css'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import { useFold } from '../../state/core/reading'
import { perform } from '../../state/core/refusals'
import { useConversation } from '../../state/session/conversation'
import { Button } from '../../ui/Button'
import { ExactText } from '../../ui/ExactText'
import { Fold } from '../../ui/Fold'
import { Output } from '../../ui/Output'
import { Duration, Elapsed } from '../../ui/Time'
import type { RowProps } from './row-props'

/** The user's own `!COMMAND`. Its output is what they asked for, so it starts open. */
export function ShellRow({ id, session, row: { command, startedAt, end } }: RowProps<'shell'>): ReactNode {
  const { t } = useTranslation()
  const isAlive = useConversation(({ state }) => state.shellCommands?.includes(id) === true)
  const live = useConversation(({ live }) => live.output[id])
  const fold = useFold(id, true)
  const isRunning = isAlive && !end
  const output = end ? end.output : live

  const outcome = end ? (
    <span className={end.exitCode === 0 || end.ended === 'stopped' ? undefined : 'bad'}>
      {end.ended === 'exit'
        ? (end.signal ?? t('shell.exit', { code: end.exitCode }))
        : t(`shell.${end.ended}`)}
      {' · '}
      <Duration ms={end.durationMs} />
    </span>
  ) : (
    t('summary.unfinished')
  )
  return (
    <div className="shell-row">
      <Fold
        {...fold}
        summary={
          <>
            <span>{t(isRunning ? 'shell.running' : 'shell.ran')}</span>{' '}
            <span className="call-subject truncate" title={command}>
              <ExactText text={command} />
            </span>
          </>
        }
        aside={isRunning ? <Elapsed since={startedAt} /> : outcome}
      >
        {(output || end) && <Output tail text={output?.trim() ? output : t('call.noOutput')} />}
      </Fold>
      {isAlive && (
        <p className="shell-row-end">
          <Button onClick={() => void perform('shell.stop', { ...session, callId: id })}>
            {t('shell.end')}
          </Button>
          {end && <span className="small-print muted">{t('shell.leftProcesses')}</span>}
        </p>
      )}
    </div>
  )
}
