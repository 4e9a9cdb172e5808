import './storage.css'
import { type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import {
  type Clearable,
  clearableSchema,
  type DataKind,
  dataKindSchema,
  OLD_SESSION_DAYS,
} from '#contract/history'
import { attachedBlobs } from '../../state/session/attachments'
import { type Reply, request } from '../../state/core/bridge'
import { useQuery } from '../../state/core/query'
import { Button } from '../../ui/Button'
import { InlineRefusal } from '../../ui/RefusalText'
import { Size } from '../../ui/Size'

function Clearing({
  kind,
  onDone,
}: {
  kind: Clearable
  onDone: (reply?: Reply<'storage.clear'>) => void
}): ReactNode {
  const { t } = useTranslation()
  const [isBusy, setBusy] = useState(false)
  async function clear(onlyOld: boolean): Promise<void> {
    setBusy(true)
    onDone(await request('storage.clear', { kind, onlyOld, images: attachedBlobs() }))
  }
  return (
    <div className="storage-question">
      <p>{t(`storage.warning.${kind}`)}</p>
      <div className="actions">
        <Button autoFocus disabled={isBusy} onClick={() => onDone()}>
          {t('common.cancel')}
        </Button>
        {kind === 'sessions' && (
          <Button variant="danger" disabled={isBusy} onClick={() => void clear(true)}>
            {t('storage.deleteOld', { days: OLD_SESSION_DAYS })}
          </Button>
        )}
        <Button variant="danger" disabled={isBusy} onClick={() => void clear(false)}>
          {t('storage.deleteAll')}
        </Button>
      </div>
    </div>
  )
}

function DataRow({
  kind,
  version,
  onCleared,
}: {
  kind: DataKind
  version: number
  onCleared: () => void
}): ReactNode {
  const { t } = useTranslation()
  const measured = useQuery('storage.measure', { kind }, version)
  const [isAsking, setAsking] = useState(false)
  const [outcome, setOutcome] = useState<Reply<'storage.clear'>>()
  const clearable = clearableSchema.safeParse(kind).data
  const { bytes, folder } = measured?.ok ? measured.value : { bytes: null, folder: undefined }
  const name = t(`storage.kind.${kind}`)
  const refused = [outcome, measured].find((reply) => reply?.ok === false)

  function onDone(reply?: Reply<'storage.clear'>): void {
    setAsking(false)
    setOutcome(reply)
    if (reply) onCleared()
  }
  return (
    <li aria-label={name}>
      <div className="storage-line">
        <div title={folder}>
          <strong>{name}</strong>
          <p className="muted small-print">{t(`storage.about.${kind}`)}</p>
        </div>
        {bytes === null ? <span className="muted">…</span> : <Size bytes={bytes} />}
        {clearable && (
          <Button
            aria-description={name}
            aria-expanded={isAsking}
            disabled={!bytes}
            onClick={() => setAsking(!isAsking)}
          >
            {t('storage.clear')}
          </Button>
        )}
      </div>
      {isAsking && clearable && <Clearing kind={clearable} onDone={onDone} />}
      {outcome?.ok && outcome.value > 0 && (
        <p className="small-print" role="status">
          {t('storage.kept', { count: outcome.value })}
        </p>
      )}
      <InlineRefusal refusal={refused} />
    </li>
  )
}

export function Storage(): ReactNode {
  const [version, setVersion] = useState(0)
  return (
    <ul className="storage">
      {dataKindSchema.options.map((kind) => (
        <DataRow key={kind} kind={kind} version={version} onCleared={() => setVersion((last) => last + 1)} />
      ))}
    </ul>
  )
}
