import { ChevronDown, ChevronRight } from 'lucide-react'
import { type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import { canOverrule, type RestoreItem, type RestorePreview, type RestoreTarget } from '#contract/restores'
import { useQuery } from '../../state/core/query'
import type { SessionRef } from '../../state/session/sessions'
import { Button } from '../../ui/Button'
import { DiffView } from '../../ui/editor/DiffView'
import { Loaded } from '../../ui/Loaded'
import { linesToShow, RestorePath, RestoreRemarks } from '../../ui/RestoreLine'

const LINES_AT_A_TIME = 100

function ItemDiff({
  session,
  target,
  item,
}: {
  session: SessionRef
  target: RestoreTarget
  item: string
}): ReactNode {
  const reply = useQuery('restore.diff', { ...session, target, item })
  return <Loaded reply={reply}>{(diff) => <DiffView diff={diff} />}</Loaded>
}

function isBlocked({ obstacle }: RestoreItem): boolean {
  return obstacle !== undefined && !canOverrule(obstacle)
}

interface RestoreFilesProps {
  session: SessionRef
  preview: RestorePreview
  ticked: ReadonlySet<string>
  onTick: (ticked: ReadonlySet<string>) => void
}

export function RestoreFiles({ session, preview, ticked, onTick }: RestoreFilesProps): ReactNode {
  const { t } = useTranslation()
  const { items, target } = preview
  const [limit, setLimit] = useState(LINES_AT_A_TIME)
  const [compared, setCompared] = useState(items.find((item) => item.obstacle === 'conflict')?.id)

  function toggle(id: string): void {
    const next = new Set(ticked)
    if (!next.delete(id)) next.add(id)
    onTick(next)
  }

  // Conflicts and uncertain changes are only ever ticked one by one.
  const plain = items.filter((item) => !item.obstacle && !item.uncertain).map((item) => item.id)
  const hasAll = plain.every((id) => ticked.has(id))

  return (
    <>
      {plain.length > 1 && (
        <label className="rewind-all">
          <input
            type="checkbox"
            checked={hasAll}
            onChange={() => onTick(new Set(hasAll ? [] : [...ticked, ...plain]))}
          />
          {t('rewind.all', { ticked: ticked.size, count: items.length })}
        </label>
      )}
      <ul
        className="rewind-files"
        tabIndex={items.every(isBlocked) ? 0 : undefined}
        aria-label={t('rewind.files')}
      >
        {linesToShow(items, limit).map((item) => (
          <li key={item.id}>
            <div className="rewind-file">
              <label>
                <input
                  type="checkbox"
                  checked={ticked.has(item.id)}
                  disabled={isBlocked(item)}
                  onChange={() => toggle(item.id)}
                />
                <RestorePath item={item} />
              </label>
              <span className="figures muted">
                {t(`rewind.action.${ticked.has(item.id) ? item.action : 'leave'}`)}
              </span>
              <Button
                variant="quiet"
                icon={compared === item.id ? ChevronDown : ChevronRight}
                className={
                  item.isFolder || item.action.endsWith('stage') || isBlocked(item) ? 'rewind-no-diff' : ''
                }
                aria-expanded={compared === item.id}
                onClick={() => setCompared(compared === item.id ? undefined : item.id)}
              >
                {t('rewind.diff')}
              </Button>
            </div>
            <div className="rewind-file-body">
              <RestoreRemarks item={item} />
              {canOverrule(item.obstacle) && <p className="restore-note">{t('rewind.overrule')}</p>}
              {compared === item.id && <ItemDiff session={session} target={target} item={item.id} />}
            </div>
          </li>
        ))}
        {items.length > limit && (
          <li>
            <Button variant="quiet" onClick={() => setLimit(limit * 3)}>
              {t('rewind.more', { count: items.length - limit })}
            </Button>
          </li>
        )}
      </ul>
    </>
  )
}
