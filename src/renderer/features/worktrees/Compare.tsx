import './compare.css'
import { type ReactNode, useEffect, useState } from 'react'
import { useTranslation } from 'react-i18next'
import { rereadDisk, useDiskQuery } from '../../state/review/disk'
import { listSessions, useSessions } from '../../state/session/sessions'
import { closeOverlay, focusComposer, openOverlay } from '../../state/core/view'
import { useRivals, useWorktree } from '../../state/worktrees/worktrees'
import { Loaded } from '../../ui/Loaded'
import { Modal } from '../../ui/Modal'
import { Attempt } from './Attempt'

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

function Attempts({ root, trial }: { root: string; trial: string }): ReactNode {
  const { reply } = useDiskQuery('worktree.trial', { root, trial })
  const [path, setPath] = useState<string | null>(null)
  const roots = reply?.ok ? reply.value.map(({ worktree }) => worktree.root) : []
  useRefresh(roots)
  // A worktree's own tab has not listed the sessions of the others.
  const rivals = useRivals(root)
  useEffect(() => rivals.forEach((rival) => void listSessions(rival.root)), [rivals])
  const keep = (kept: string): void =>
    openOverlay({ kind: 'archive', roots: roots.filter((other) => other !== kept), kept })

  return (
    <div className="compare">
      <Loaded reply={reply}>
        {(results) =>
          results.map((result) => (
            <Attempt
              key={result.worktree.root}
              result={result}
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
    <Modal title={t('compare.title')} onClose={closeOverlay} onFocusLost={focusComposer}>
      <Attempts root={root} trial={trial} />
    </Modal>
  )
}
