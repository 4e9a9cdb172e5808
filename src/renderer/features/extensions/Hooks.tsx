import { type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import type { HookRun, HookView } from '#contract/extensions'
import { useExtensionsVersion } from '../../state/core/extensions'
import { useQuery } from '../../state/core/query'
import { Fold } from '../../ui/Fold'
import { Output } from '../../ui/Output'
import { Duration } from '../../ui/Time'
import { isIgnoredField, Unsupported, withoutProblems } from './Notes'
import { ExtensionRow, Intro, List } from './Section'

function RunLine({ run: { at, outcome, exitCode, durationMs } }: { run: HookRun }): ReactNode {
  const { t, i18n } = useTranslation()
  return (
    <span>
      {new Date(at).toLocaleTimeString(i18n.language)} ·{' '}
      <span className={outcome === 'passed' ? 'good' : 'bad'}>{t(`hooks.${outcome}`)}</span>
      {exitCode !== null && ` · ${t('call.exit', { code: exitCode })}`} · <Duration ms={durationMs} />
    </span>
  )
}

function HookRow({ hook: { event, matcher, text, origin, ignored, runs } }: { hook: HookView }): ReactNode {
  const { t } = useTranslation()
  const [open, onToggle] = useState(false)
  const [last] = runs
  return (
    <ExtensionRow name={event} origin={origin} state={<code>{matcher}</code>}>
      <code className="extension-description">{text}</code>
      <Unsupported fields={ignored} />
      {last ? (
        <Fold open={open} onToggle={onToggle} summary={<RunLine run={last} />}>
          {runs.map((run, index) => (
            <div key={index}>
              {index > 0 && <RunLine run={run} />}
              <Output text={run.output || t('call.noOutput')} />
            </div>
          ))}
        </Fold>
      ) : (
        <p>{t('hooks.notRun')}</p>
      )}
    </ExtensionRow>
  )
}

export function Hooks({ root }: { root: string }): ReactNode {
  const { t } = useTranslation()
  const reply = useQuery('hooks.list', { root }, useExtensionsVersion(root))
  return (
    <>
      <Intro text={t('hooks.intro')} />
      <List root={root} reply={withoutProblems(reply, isIgnoredField)} empty={t('hooks.empty')}>
        {(hook, index) => <HookRow key={index} hook={hook} />}
      </List>
    </>
  )
}
