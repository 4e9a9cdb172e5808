import './dialogs.css'
import { type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import type { ArchivePreview } from '#contract/worktrees'
import type { Refused } from '../../state/core/bridge'
import { showRefusal } from '../../state/core/refusals'
import { closeOverlay, useView } from '../../state/core/view'
import { showCheckout } from '../../state/session/sessions'
import { archiveWorktree, deleteArchive, useArchivePreviews } from '../../state/worktrees/archives'
import { findWorktree, openComparison, useWorktrees } from '../../state/worktrees/worktrees'
import { useDiskQuery } from '../../state/review/disk'
import { makeFirstCommit } from '../../state/worktrees/worktree-start'
import { Button } from '../../ui/Button'
import { Confirmation, Modal } from '../../ui/Modal'
import { Fold } from '../../ui/Fold'
import { InlineRefusal } from '../../ui/RefusalText'
import { Loaded, Progress } from '../../ui/Loaded'
import { Size } from '../../ui/Size'
import { withSpace } from '../../ui/format'

/** The first of `count` paths. */
function PathList({ paths, count }: { paths: string[]; count: number }): ReactNode {
  const { t } = useTranslation()
  return (
    <ul className="path-list" tabIndex={0}>
      {paths.map((path) => (
        <li key={path}>
          <code className="truncate" title={path}>
            {path}
          </code>
        </li>
      ))}
      {count > paths.length && <li className="muted">{t('rewind.more', { count: count - paths.length })}</li>}
    </ul>
  )
}

function Preview({ preview, isAlone }: { preview: ArchivePreview; isAlone: boolean }): ReactNode {
  const { t } = useTranslation()
  const [open, setOpen] = useState(isAlone)
  const { saved, savedCount, dropped, unmerged, obstacles } = preview
  return (
    <>
      {obstacles.map(({ kind, path }) => (
        <p key={`${kind} ${path}`} className="bad" role="alert">
          {withSpace(t(`archive.obstacle.${kind}`))}
          {path && <code className="detail">{path}</code>}
        </p>
      ))}
      {unmerged > 0 && <p>{t('archive.unmerged', { count: unmerged })}</p>}
      {savedCount > 0 ? (
        <Fold open={open} onToggle={setOpen} summary={t('archive.saved', { count: savedCount })}>
          <PathList paths={saved} count={savedCount} />
        </Fold>
      ) : (
        <p>{t('archive.nothingSaved')}</p>
      )}
      {dropped.length > 0 && (
        <>
          <p className="needs-you">{t('archive.dropped')}</p>
          <ul className="path-list" tabIndex={0}>
            {dropped.map(({ path, bytes }) => (
              <li key={path}>
                <code className="truncate">{path}</code> <Size bytes={bytes} />
              </li>
            ))}
          </ul>
        </>
      )}
    </>
  )
}

function getWorktreeName(root: string): string {
  return findWorktree(useWorktrees.getState(), root)?.name ?? root
}

export function ArchiveDialog({ roots, kept }: { roots: string[]; kept?: string }): ReactNode {
  const { t } = useTranslation()
  // Archived worktrees leave the list while the dialog is open, so their names are kept here.
  const [names] = useState(() => roots.map(getWorktreeName))
  const previews = useArchivePreviews(roots)
  const [isBusy, setBusy] = useState(false)
  const [refusal, setRefusal] = useState<Refused>()
  const possible = roots.filter((_, index) => {
    const preview = previews?.[index]
    return preview?.ok && preview.value.obstacles.length === 0
  })

  async function archive(): Promise<void> {
    const { overlay } = useView.getState()
    setBusy(true)
    setRefusal(undefined)
    if (kept) await showCheckout(kept)
    let refused: Refused | undefined
    for (const root of possible) {
      if (findWorktree(useWorktrees.getState(), root)) refused = (await archiveWorktree(root)) ?? refused
    }
    setBusy(false)
    if (useView.getState().overlay !== overlay) return refused && showRefusal(refused)
    if (refused) setRefusal(refused)
    else closeOverlay()
  }

  const cancel = (): void => (kept && !isBusy ? openComparison(kept) : closeOverlay())
  const title = kept
    ? t('archive.keepTitle', { name: getWorktreeName(kept) })
    : t('archive.title', { name: names[0] })
  return (
    <Modal title={title} onClose={cancel}>
      <p className="muted">{kept ? t('archive.others', { count: roots.length }) : t('archive.body')}</p>
      {!previews && <Progress text={t('archive.looking')} />}
      {previews?.map((reply, index) => (
        <section key={roots[index]} className="archive-preview">
          {kept && (
            <h3>
              <code>{names[index]}</code>
            </h3>
          )}
          <Loaded reply={reply}>
            {(preview) => <Preview preview={preview} isAlone={roots.length === 1} />}
          </Loaded>
        </section>
      ))}
      <InlineRefusal refusal={refusal} />
      <div className="actions actions-end dialog-buttons">
        {isBusy && <Progress text={t('archive.working')} />}
        <Button onClick={cancel}>{t(isBusy ? 'common.close' : 'common.cancel')}</Button>
        <Button variant="primary" disabled={isBusy || possible.length === 0} onClick={() => void archive()}>
          {t(kept ? 'archive.confirmOthers' : 'archive.confirm')}
        </Button>
      </div>
    </Modal>
  )
}

export function DeleteArchiveDialog({ origin, id }: { origin: string; id: string }): ReactNode {
  const { t } = useTranslation()
  const archive = useWorktrees(({ lists }) => lists[origin]?.archives.find((one) => one.id === id))
  if (!archive) return null
  return (
    <Confirmation
      title={t('archive.deleteTitle')}
      action={t('sessions.delete')}
      onConfirm={() => void deleteArchive(origin, id)}
      onClose={closeOverlay}
    >
      <div>
        <p className="truncate">
          <strong>{archive.name}</strong>
        </p>
        <p className="muted">
          {withSpace(
            archive.files > 0 ? t('archive.deleteFiles', { count: archive.files }) : t('archive.deleteBody'),
          )}
          {archive.branch && t('archive.deleteBranch')}
        </p>
      </div>
    </Confirmation>
  )
}

export function FirstCommitDialog({ root }: { root: string }): ReactNode {
  const { t } = useTranslation()
  const { reply: preview } = useDiskQuery('worktree.previewFirstCommit', { root })
  const [isBusy, setBusy] = useState(false)
  const [refusal, setRefusal] = useState<Refused>()

  async function commit(): Promise<void> {
    setBusy(true)
    const reply = await makeFirstCommit(root)
    setBusy(false)
    if (reply.ok) closeOverlay()
    else setRefusal(reply)
  }

  return (
    <Modal title={t('firstCommit.title')} onClose={closeOverlay}>
      <Loaded reply={preview}>
        {({ files, count }) => (
          <>
            <p className="muted">{count > 0 ? t('firstCommit.holds', { count }) : t('firstCommit.empty')}</p>
            {count > 0 && <PathList paths={files} count={count} />}
          </>
        )}
      </Loaded>
      <InlineRefusal refusal={refusal} />
      <div className="actions actions-end dialog-buttons">
        {isBusy && <Progress text={t('firstCommit.working')} />}
        <Button onClick={closeOverlay}>{t('common.cancel')}</Button>
        <Button variant="primary" disabled={isBusy || !preview?.ok} onClick={() => void commit()}>
          {t('firstCommit.confirm')}
        </Button>
      </div>
    </Modal>
  )
}
