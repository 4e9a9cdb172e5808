import { type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import type { StoreLimits, StoreStatus } from '#contract/store'
import { useQuery } from '../../state/core/query'
import { perform } from '../../state/core/refusals'
import { formatSize } from '../../ui/format'
import { Loaded } from '../../ui/Loaded'
import { Segments } from '../../ui/Segments'

const GIGABYTE = 1024 ** 3
const QUOTAS = [1, 5, 20].map((gigabytes) => gigabytes * GIGABYTE)
const DAYS = [7, 30, 90]

/** A value that was set in the file is offered too. */
function listOptions(
  usual: number[],
  current: number,
  format: (value: number) => string,
): [string, string][] {
  return [...new Set([...usual, current])]
    .sort((one, other) => one - other)
    .map((value) => [`${value}`, format(value)])
}

function Limits({ initial }: { initial: StoreStatus }): ReactNode {
  const { t, i18n } = useTranslation()
  const [{ usedBytes, ...limits }, setStatus] = useState(initial)

  async function change(changed: Partial<StoreLimits>): Promise<void> {
    const reply = await perform('store.configure', { ...limits, ...changed })
    if (reply.ok) setStatus(reply.value)
  }

  return (
    <>
      <p className="field-hint">{t('store.used', { used: formatSize(usedBytes, i18n.language) })}</p>
      <Segments
        label={t('store.quota')}
        value={`${limits.quotaBytes}`}
        options={listOptions(QUOTAS, limits.quotaBytes, (bytes) => formatSize(bytes, i18n.language))}
        onChange={(value) => void change({ quotaBytes: Number(value) })}
      />
      <Segments
        label={t('store.expiry')}
        value={`${limits.expiryDays}`}
        options={listOptions(DAYS, limits.expiryDays, (count) => t('store.days', { count }))}
        onChange={(value) => void change({ expiryDays: Number(value) })}
      />
    </>
  )
}

export function UndoLimits(): ReactNode {
  return <Loaded reply={useQuery('store.status', {})}>{(status) => <Limits initial={status} />}</Loaded>
}
