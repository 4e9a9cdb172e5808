import './compare.css'
import { type ReactNode, useEffect, useState } from 'react'
import { useTranslation } from 'react-i18next'
import type { SessionSummary } from '#contract/events'
import type { ChangedFile, Comparison, Content } from '#contract/review'
import type { TrialResult } from '#contract/worktrees'
import { closeOverlay, openOverlay } from '../../state/core/view'
import { type Reply, request } from '../../state/core/bridge'
import { rereadDisk, useDiskQuery, useDiskReading } from '../../state/review/disk'
import {
  listSessions,
  type SessionRef,
  showSession,
  toSessionRef,
  useSessions,
} from '../../state/session/sessions'
import { useTrialWorktrees, useWorktree } from '../../state/worktrees/worktrees'
import { Button } from '../../ui/Button'
import { CheckLine } from '../../ui/CheckLine'
import { ContentView } from '../../ui/editor/ContentView'
import { DiffView } from '../../ui/editor/DiffView'
import { LineCounts } from '../../ui/LineCounts'
import { Loaded } from '../../ui/Loaded'
import { Modal } from '../../ui/Modal'
import { getTone, StatusDot } from '../../ui/StatusDot'
import { Duration } from '../../ui/Time'
import { formatTokens, formatModel } from '../../ui/format'
import { WorktreeName } from '../../ui/WorktreeName'

const scope = { kind: 'base' } as const
const MAX_LISTED_FILES = 200

interface Choosing {
  /** The attempt's changed files. */
  reply: Reply<'changes.list'> | null
  /** The file that every column shows. */
  path: string | null
  onChoose: (path: string) => void
}

function getText(content: Content): string | null {
  return content.kind === 'text' ? content.text : content.kind === 'absent' ? '' : null
}

function Compared({ path, comparison }: { path: string; comparison: Comparison }): ReactNode {
  const { t } = useTranslation()
  const [before, after] = [getText(comparison.before), getText(comparison.after)]
  if (before !== null && after !== null) return <DiffView diff={{ kind: 'text', path, before, after }} />
  if (after !== null) return <p className="pane-note">{t('diff.binary')}</p>
  return (
    <div className="pane-note">
      <ContentView content={comparison.after} label={t('diff.after')} />
    </div>
  )
}

function Diff({ session, file: { path, from } }: { session: SessionRef; file: ChangedFile }): ReactNode {
  const { reply } = useDiskQuery('changes.compare', { ...session, scope, path, from })
  return <Loaded reply={reply}>{(comparison) => <Compared path={path} comparison={comparison} />}</Loaded>
}

function Changed({ session, reply, path, onChoose }: Choosing & { session: SessionRef }): ReactNode {
  const { t } = useTranslation()
  if (!reply?.ok) return <Loaded reply={reply}>{() => null}</Loaded>
  const { files, omitted } = reply.value
  const count = files.length + omitted
  const listed = files.slice(0, MAX_LISTED_FILES)
  const shown = files.find((file) => file.path === path) ?? files.find((file) => file.from === path)
  const total = (key: 'added' | 'removed'): number => files.reduce((sum, file) => sum + file[key], 0)
  return (
    <>
      <div className="attempt-files">
        <p>
          <strong>{count > 0 ? t('summary.files', { count }) : t('compare.noChanges')}</strong>{' '}
          <LineCounts added={total('added')} removed={total('removed')} />
        </p>
        <ul>
          {listed.map((file) => (
            <li key={file.path}>
              <button
                type="button"
                aria-pressed={file === shown}
                title={file.path}
                onClick={() => onChoose(file.path)}
              >
                <code className="truncate">{file.path}</code>{' '}
                <LineCounts added={file.added} removed={file.removed} />
              </button>
            </li>
          ))}
          {count > listed.length && (
            <li className="pane-note">{t('rewind.more', { count: count - listed.length })}</li>
          )}
        </ul>
      </div>
      <div className="attempt-diff">
        {shown ? (
          <Diff session={session} file={shown} />
        ) : (
          path !== null && <p className="pane-note">{t('compare.unchanged', { path })}</p>
        )}
      </div>
    </>
  )
}

function Status({ summary }: { summary: SessionSummary }): ReactNode {
  const { t } = useTranslation()
  const { state } = summary
  return (
    <>
      <StatusDot tone={getTone(summary)} />
      <span className={getTone(summary) === 'needs-you' ? 'truncate needs-you' : 'truncate'}>
        {t(`inbox.state.${state && getTone(summary) !== 'unchecked' ? state : 'replied'}`)}
      </span>
    </>
  )
}

function Attempt({
  result,
  onKeep,
  ...choosing
}: Choosing & { result: TrialResult; onKeep: () => void }): ReactNode {
  const { t } = useTranslation()
  const { worktree, sessionId, model, checks, durationMs, usage } = result
  const summary = useSessions(({ byId }) => byId[sessionId ?? ''])
  const tokens = formatTokens(usage.input + usage.output)
  return (
    <section className="attempt" aria-label={worktree.name}>
      <header>
        <h3 className="truncate" title={model}>
          {formatModel(model) || worktree.name}
        </h3>
        <WorktreeName name={worktree.name} />
        <p className="attempt-figures">
          {summary && <Status summary={summary} />}{' '}
          <span className="figures muted">
            <Duration ms={durationMs} /> ·{' '}
            {t('status.tokens', { tokens: usage.estimated ? `~${tokens}` : tokens })}
          </span>
        </p>
      </header>
      <ul className="attempt-checks" tabIndex={checks.length > 0 ? 0 : undefined}>
        {checks.map((check, index) => (
          <CheckLine key={index} check={check} />
        ))}
        {checks.length === 0 && <li className="muted">{t('compare.noChecks')}</li>}
      </ul>
      {sessionId !== null && !worktree.isMissing ? (
        <Changed session={{ root: worktree.root, sessionId }} {...choosing} />
      ) : (
        <p className="pane-note">
          {t(worktree.isMissing ? 'refusal.worktree-missing' : 'compare.noSession')}
        </p>
      )}
      <footer className="actions">
        <Button disabled={worktree.isMissing} onClick={onKeep}>
          {t('compare.keep')}
        </Button>
        {summary && (
          <Button
            variant="quiet"
            onClick={() => {
              closeOverlay()
              void showSession(toSessionRef(summary))
            }}
          >
            {t('compare.session')}
          </Button>
        )}
      </footer>
    </section>
  )
}

const REFRESH_MS = 2000

/** Sessions that are not on screen report no changes to their files, so those are read while they work. */
function useRefresh(roots: string[]): void {
  const statuses = useSessions(({ byId }) =>
    Object.values(byId)
      .flatMap(({ root, status }) => (roots.includes(root) ? status : []))
      .join(),
  )
  useEffect(() => {
    rereadDisk()
    if (!statuses.includes('working')) return undefined
    const timer = setInterval(rereadDisk, REFRESH_MS)
    return () => clearInterval(timer)
  }, [statuses])
}

/** The file that the most attempts changed, and of those the first. */
function findSharedPath(lists: (Reply<'changes.list'> | null)[]): string | null {
  const counts = new Map<string, number>()
  for (const list of lists)
    for (const { path } of list?.ok ? list.value.files : []) counts.set(path, (counts.get(path) ?? 0) + 1)
  return [...counts].sort(([, one], [, other]) => other - one)[0]?.[0] ?? null
}

function Attempts({ root, trial }: { root: string; trial: string }): ReactNode {
  const { reply } = useDiskQuery('worktree.trial', { root, trial })
  const sessions = (reply?.ok ? reply.value : []).map(
    ({ worktree, sessionId }) =>
      sessionId !== null && !worktree.isMissing && { root: worktree.root, sessionId },
  )
  const key = JSON.stringify(sessions)
  const reading = useDiskReading(key, () =>
    Promise.all(
      sessions.map(async (session) => (session ? request('changes.list', { ...session, scope }) : null)),
    ),
  )
  const lists = reading?.key === key ? reading.value : []
  const [chosen, setPath] = useState<string | null>(null)
  const path = chosen ?? findSharedPath(lists)
  const roots = reply?.ok ? reply.value.map(({ worktree }) => worktree.root) : []
  useRefresh(roots)
  // A worktree's own tab has not listed the sessions of the others.
  const rivals = useTrialWorktrees(root)
  useEffect(() => rivals.forEach((rival) => void listSessions(rival.root)), [rivals])
  const keep = (kept: string): void =>
    openOverlay({ kind: 'archive', roots: roots.filter((other) => other !== kept), kept })

  return (
    <div className="compare">
      <Loaded reply={reply}>
        {(results) =>
          results.map((result, index) => (
            <Attempt
              key={result.worktree.root}
              result={result}
              reply={lists[index] ?? null}
              path={path}
              onChoose={setPath}
              onKeep={() => keep(result.worktree.root)}
            />
          ))
        }
      </Loaded>
    </div>
  )
}

/** The worktrees that were given one task together with `root`, side by side. */
export function Compare({ root }: { root: string }): ReactNode {
  const { t } = useTranslation()
  const trial = useWorktree(root)?.trial
  if (!trial) return null
  return (
    <Modal title={t('compare.title')} onClose={closeOverlay}>
      <Attempts root={root} trial={trial} />
    </Modal>
  )
}
