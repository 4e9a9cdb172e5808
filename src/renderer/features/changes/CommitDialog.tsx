import './commit-dialog.css'
import { Sparkles } from 'lucide-react'
import { type ReactNode, useEffect, useRef, useState } from 'react'
import { useTranslation } from 'react-i18next'
import { Virtualizer } from 'virtua'
import { z } from 'zod'
import type { ChangedFile } from '#contract/review'
import { showConfirmation } from '../../state/core/confirmation'
import { defineDrafts, useDraftValue } from '../../state/core/drafts'
import { commitFiles, stopCommit, suggestCommitMessage } from '../../state/review/changes'
import { useUnsavedPaths } from '../../state/review/edits'
import { useQuery } from '../../state/core/query'
import { type SessionRef, useSessions } from '../../state/session/sessions'
import { Button } from '../../ui/Button'
import { DraftNote } from '../../ui/DraftNote'
import { placeCaretAtEnd } from '../../ui/Form'
import { Loaded } from '../../ui/Loaded'
import { Modal } from '../../ui/Modal'
import { Output } from '../../ui/Output'
import { RefusalText } from '../../ui/RefusalText'
import { selectDefaultFiles, suggestSubject } from './commit-defaults'
import { FileLine } from './FileLine'

// oxlint-disable-next-line no-control-regex -- Hooks colour their output.
const COLOURS = /\u001b\[[\d;?]*[a-z]/gi

/** By session: the message and the chosen files, where they are not the suggested ones. */
const commits = defineDrafts(
  'commit',
  z.object({ message: z.string().optional(), paths: z.array(z.string()).optional() }),
)

interface CommitDialogProps {
  session: SessionRef
  /** The files in the panel. */
  reviewed: ChangedFile[]
  onClose: () => void
}

interface TicksProps {
  files: ChangedFile[]
  ticked: ReadonlySet<string>
  disabled: boolean
  onChange: (ticked: Set<string>) => void
}

function Ticks({ files, ticked, disabled, onChange }: TicksProps): ReactNode {
  const { t } = useTranslation()
  const isAll = ticked.size === files.length
  const toggle = (path: string): void =>
    onChange(new Set(ticked.has(path) ? [...ticked].filter((other) => other !== path) : [...ticked, path]))
  return (
    <fieldset className="commit-files" disabled={disabled}>
      <label className="commit-all">
        <input
          type="checkbox"
          checked={isAll}
          ref={(box) => {
            if (box) box.indeterminate = !isAll && ticked.size > 0
          }}
          onChange={() => onChange(new Set(isAll ? [] : files.map(({ path }) => path)))}
        />
        {t('commit.chosen', { chosen: ticked.size, count: files.length })}
      </label>
      <div className="commit-list" tabIndex={disabled ? 0 : undefined}>
        <Virtualizer data={files} itemSize={28}>
          {(file) => (
            <label key={file.path}>
              <input type="checkbox" checked={ticked.has(file.path)} onChange={() => toggle(file.path)} />
              <FileLine file={file} />
            </label>
          )}
        </Virtualizer>
      </div>
    </fieldset>
  )
}

function CommitForm({
  session,
  reviewed,
  files,
  onClose,
}: CommitDialogProps & { files: ChangedFile[] }): ReactNode {
  const { t } = useTranslation()
  const { root, sessionId } = session
  const title = useSessions(({ byId }) => byId[sessionId]?.title ?? '')
  const draft = useDraftValue(commits, sessionId)
  const change = (fields: NonNullable<typeof draft>): void =>
    commits.set(sessionId, { ...commits.get(sessionId), ...fields })
  const discard = (): void => commits.set(sessionId, undefined)
  const [suggested] = useState(() => selectDefaultFiles(files, reviewed))
  const wanted = draft?.paths ? new Set(draft.paths) : suggested
  const ticked = new Set(files.map(({ path }) => path).filter((path) => wanted.has(path)))
  const [busy, setBusy] = useState<'asking' | 'committing' | null>(null)
  const [problem, setProblem] = useState<ReactNode>(null)
  const isStopped = useRef(false)
  const unsaved = useUnsavedPaths(root).filter((path) => ticked.has(path))
  const message =
    draft?.message ??
    suggestSubject(
      title,
      files.filter(({ path }) => ticked.has(path)),
      t,
    )
  const chosen = { ...session, paths: [...ticked] }
  const canCommit = !busy && ticked.size > 0 && message.trim() !== ''
  useEffect(() => () => stopCommit(root), [root])

  function begin(work: NonNullable<typeof busy>): void {
    isStopped.current = false
    setBusy(work)
    setProblem(null)
  }

  function stop(): void {
    isStopped.current = true
    stopCommit(root)
  }

  async function suggest(): Promise<void> {
    begin('asking')
    const reply = await suggestCommitMessage(chosen)
    setBusy(null)
    if (isStopped.current) return
    if (!reply.ok) setProblem(<RefusalText refusal={reply} />)
    else if (reply.value.ok) change({ message: reply.value.message })
    else
      setProblem(
        <p>{t('commit.noSuggestion', { reason: t(`failure.${reply.value.failure.kind}.title`) })}</p>,
      )
  }

  async function commit(): Promise<void> {
    if (!canCommit) return
    begin('committing')
    const reply = await commitFiles({ ...chosen, message })
    setBusy(null)
    if (!reply.ok) return setProblem(<RefusalText refusal={reply} />)
    if (reply.value.ok) {
      discard()
      showConfirmation(t('confirmed.committed', { count: ticked.size }), message.trim().split('\n')[0])
      return onClose()
    }
    const { reason, output } = reply.value
    setProblem(
      <>
        <p>{t(`commit.failed.${reason}`)}</p>
        {output && <Output tail text={output.replace(COLOURS, '')} />}
      </>,
    )
  }

  return (
    <>
      <Ticks
        files={files}
        ticked={ticked}
        disabled={busy !== null}
        onChange={(paths) => change({ paths: [...paths] })}
      />
      <textarea
        ref={placeCaretAtEnd}
        className="input commit-message"
        aria-label={t('commit.message')}
        placeholder={t('commit.message')}
        autoFocus
        readOnly={busy !== null}
        value={message}
        onChange={(event) => change({ message: event.target.value })}
        onKeyDown={({ key, ctrlKey, metaKey }) => key === 'Enter' && (ctrlKey || metaKey) && void commit()}
      />
      <DraftNote
        draft={{
          isEdited: draft?.message !== undefined && !busy,
          isOutdated: false,
          keep: () => undefined,
          discard,
        }}
      />
      {unsaved.length > 0 && (
        <p className="needs-you">{t('commit.unsaved', { paths: unsaved.join(', ') })}</p>
      )}
      {problem && (
        <div className="commit-problem" role="alert">
          {problem}
        </div>
      )}
      <div className="actions commit-actions">
        {busy ? (
          <p className="muted" role="status">
            {t(`commit.${busy}`)}
          </p>
        ) : (
          <Button variant="quiet" icon={Sparkles} disabled={ticked.size === 0} onClick={() => void suggest()}>
            {t('commit.suggest')}
          </Button>
        )}
        <Button onClick={busy ? stop : onClose}>{t(busy ? 'commit.stop' : 'common.cancel')}</Button>
        <Button variant="primary" disabled={!canCommit} onClick={() => void commit()}>
          {t('commit.confirm', { count: ticked.size })}
        </Button>
      </div>
    </>
  )
}

export function CommitDialog(props: CommitDialogProps): ReactNode {
  const { t } = useTranslation()
  const list = useQuery('changes.list', { ...props.session, scope: { kind: 'uncommitted' } })
  return (
    <Modal title={t('commit.title')} onClose={props.onClose}>
      <Loaded reply={list}>
        {({ files, omitted, unavailable }) => {
          if (unavailable) return <p className="muted">{t(`changes.unavailable.${unavailable}.next`)}</p>
          if (files.length === 0) return <p className="muted">{t('changes.empty.uncommitted.title')}</p>
          return (
            <>
              {omitted > 0 && <p className="needs-you">{t('changes.omitted', { count: omitted })}</p>}
              <CommitForm {...props} files={files} />
            </>
          )
        }}
      </Loaded>
    </Modal>
  )
}
