import { Check as Tick, Ellipsis, Minus, TriangleAlert, X } from 'lucide-react'
import { type ReactNode, useEffect, useRef, useState } from 'react'
import { useTranslation } from 'react-i18next'
import type { CommandInput } from '#contract/commands'
import type { TurnFailure } from '#contract/errors'
import { type Check, type CheckResult, CHECKS } from '#contract/model-commands'
import { type Reply, request } from '../../state/core/bridge'
import { RefusalText } from '../../ui/RefusalText'

interface CheckLine {
  check: Check
  /** `null` while it runs. */
  reply: Reply<'model.check'> | null
}

interface ConnectionTest {
  lines: CheckLine[]
  isRunning: boolean
  start: () => Promise<void>
}

/** Runs the checks in turn. A change to the profile stops them and hides their results. */
export function useConnectionTest(profile: CommandInput<'model.save'>): ConnectionTest {
  const identity = JSON.stringify(profile)
  const [test, setTest] = useState<{ identity: string; lines: CheckLine[] } | null>(null)
  const running = useRef<symbol | null>(null)

  useEffect(
    () => () => {
      if (!running.current) return
      running.current = null
      void request('model.stopCheck', {})
      setTest(null)
    },
    // oxlint-disable-next-line react/exhaustive-deps -- The clean-up has to run whenever the profile changes.
    [identity],
  )

  async function start(): Promise<void> {
    const run = (running.current = Symbol())
    let done: CheckLine[] = []
    for (const check of CHECKS) {
      setTest({ identity, lines: [...done, { check, reply: null }] })
      const reply = await request('model.check', { ...profile, check })
      if (running.current !== run) return
      done = [...done, { check, reply }]
      setTest({ identity, lines: done })
      const outcome = reply.ok ? reply.value.outcome : 'stopped'
      if (outcome === 'stopped' || (check === 'stream' && outcome !== 'passed')) break
    }
    running.current = null
  }

  const lines = test?.identity === identity ? test.lines : []
  return { lines, isRunning: lines.at(-1)?.reply === null, start }
}

const MARKS = { running: Ellipsis, passed: Tick, stopped: Minus, warning: TriangleAlert, failed: X }
const ADVISED = [
  'auth',
  'quota',
  'not-found',
  'not-a-model',
  'unreachable',
  'rejected',
  'overflow',
  'rate-limit',
  'server',
  'incomplete',
] as const

function getTone({ check, reply }: CheckLine): keyof typeof MARKS {
  if (!reply) return 'running'
  if (!reply.ok) return 'failed'
  const result = reply.value
  if (result.outcome === 'stopped') return 'stopped'
  if (result.outcome === 'passed') return 'passed'
  // The agent works without images.
  return check === 'image' ? 'warning' : 'failed'
}

function FailureText({ check, failure }: { check: Check; failure: TurnFailure }): ReactNode {
  const { t } = useTranslation()
  const { kind, detail } = failure
  const advised = ADVISED.find((one) => one === kind)
  // A plain request has just passed, so the cause is what this one adds.
  const isAboutCheck = check !== 'stream' && (kind === 'rejected' || kind === 'not-found')
  return (
    <>
      {isAboutCheck ? (
        <p>{t(check === 'tool' ? 'connection.toolsRefused' : 'connection.imageRefused')}</p>
      ) : (
        <>
          <p>{t(`failure.${kind}.title`)}</p>
          {advised && <p className="muted">{t(`connection.advice.${advised}`)}</p>}
        </>
      )}
      <code className="detail">{detail}</code>
    </>
  )
}

function ResultText({ check, result }: { check: Check; result: CheckResult }): ReactNode {
  const { t } = useTranslation()
  if (result.outcome === 'failed') return <FailureText check={check} failure={result.failure} />
  if (result.outcome === 'stopped') return <p className="muted">{t('connection.stopped')}</p>
  if (result.outcome !== 'passed') {
    return (
      <>
        <p>{t(`connection.${result.outcome}`)}</p>
        {result.said && <code className="detail">{result.said}</code>}
      </>
    )
  }
  const size = check === 'stream' ? result.contextWindow : null
  return <p className="muted">{size ? t('connection.window', { size }) : t('connection.passed')}</p>
}

function Line({ line }: { line: CheckLine }): ReactNode {
  const { t } = useTranslation()
  const { check, reply } = line
  const tone = getTone(line)
  const Mark = MARKS[tone]
  const item = useRef<HTMLLIElement>(null)
  useEffect(() => {
    item.current?.scrollIntoView({ block: 'nearest' })
  }, [])
  return (
    <li ref={item} data-tone={tone}>
      <Mark size={14} aria-hidden />
      <span>{t(`connection.${check}`)}</span>
      <div>
        {!reply && <p className="muted">{t('connection.running')}</p>}
        {reply &&
          (reply.ok ? <ResultText check={check} result={reply.value} /> : <RefusalText refusal={reply} />)}
      </div>
    </li>
  )
}

export function CheckResults({ lines }: { lines: CheckLine[] }): ReactNode {
  const { t } = useTranslation()
  if (lines.length === 0) return null
  return (
    <ul className="checks" aria-label={t('connection.results')} aria-live="polite">
      {lines.map((line) => (
        <Line key={line.check} line={line} />
      ))}
    </ul>
  )
}
