import './cost.css'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import {
  COST_SCOPES,
  type CostTable,
  type CostView,
  formatSpending,
  nameModel,
  type Spending,
} from '#contract/cost'
import { splitInput } from '#contract/messages'
import { useQuery } from '../../state/core/query'
import { closeOverlay, openOverlay } from '../../state/core/view'
import { useConversation } from '../../state/session/conversation'
import { type SessionRef, useShownSession } from '../../state/session/sessions'
import { Button } from '../../ui/Button'
import { formatTokens } from '../../ui/format'
import { Loaded } from '../../ui/Loaded'
import { Modal } from '../../ui/Modal'

const COLUMNS = ['model', 'requests', 'input', 'cached', 'written', 'output', 'cost'] as const

function Row({ name, title, spending }: { name: string; title?: string; spending: Spending }): ReactNode {
  const { t, i18n } = useTranslation()
  const { usage, requests } = spending
  const { uncached, cached, written } = splitInput(usage)
  return (
    <tr>
      <th scope="row" className="truncate" title={title}>
        {name}
      </th>
      <td>{requests.toLocaleString(i18n.language)}</td>
      {Object.entries({ uncached, cached, written, output: usage.output }).map(([column, count]) => (
        <td key={column} title={count.toLocaleString(i18n.language)}>
          {usage.estimated && count > 0 && '~'}
          {formatTokens(count)}
        </td>
      ))}
      <td>{formatSpending(spending) ?? <span className="muted">{t('cost.noPrice')}</span>}</td>
    </tr>
  )
}

function Table({ table }: { table: CostTable }): ReactNode {
  const { t } = useTranslation()
  if (table.models.length === 0) return <p className="muted">{t('cost.none')}</p>
  return (
    <table className="cost-table figures">
      <thead>
        <tr>
          {COLUMNS.map((column) => (
            <th key={column} scope="col" title={column === 'input' ? t('cost.inputHint') : undefined}>
              {t(`cost.column.${column}`)}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {table.models.map((row) => (
          <Row
            key={`${row.host} ${row.model}`}
            name={nameModel(row, table) || t('cost.otherModels')}
            title={row.model && `${row.model} (${row.host})`}
            spending={row}
          />
        ))}
      </tbody>
      {table.models.length > 1 && (
        <tfoot>
          <Row name={t('cost.total')} spending={table.total} />
        </tfoot>
      )}
    </table>
  )
}

function Scope({ scope, table }: { scope: keyof CostView; table: CostTable }): ReactNode {
  const { t } = useTranslation()
  const { usage } = table.total
  const percent = Math.round((100 * splitInput(usage).cached) / usage.input)
  return (
    <section className="cost-scope" aria-label={t(`cost.scope.${scope}`)}>
      <header>
        <h3>{t(`cost.scope.${scope}`)}</h3>
        <span className="muted">
          {t(`cost.reach.${scope}`)}
          {percent > 0 && ` · ${t('cost.cachedShare', { percent })}`}
        </span>
        <strong className="figures">{formatSpending(table.total)}</strong>
      </header>
      <Table table={table} />
    </section>
  )
}

function Notes({ view }: { view: CostView }): ReactNode {
  const { t } = useTranslation()
  const totals = COST_SCOPES.map((scope) => view[scope].total)
  const isEstimated = totals.some(({ usage }) => usage.estimated)
  const lacksPrices = totals.some(({ unpriced }) => unpriced > 0)
  if (!isEstimated && !lacksPrices) return null
  return (
    <footer className="cost-notes">
      <div className="muted">
        {lacksPrices && <p>{t('cost.unpricedNote')}</p>}
        {isEstimated && <p>{t('cost.estimatedNote')}</p>}
      </div>
      {lacksPrices && (
        <Button onClick={() => openOverlay({ kind: 'settings' })}>{t('cost.openSettings')}</Button>
      )}
    </footer>
  )
}

/** Changes with each request of the session on screen. */
function useRequestMark(): number {
  return useConversation(
    ({ transcript, state }) => transcript.usage.input + (state.sideQuestion?.usage?.input ?? 0),
  )
}

export function CostDialog({ session }: { session: SessionRef }): ReactNode {
  const { t } = useTranslation()
  const reply = useQuery('cost.view', session, useRequestMark())
  return (
    <Modal title={t('cost.title')} onClose={closeOverlay}>
      <div className="cost">
        <Loaded reply={reply}>
          {(view) => (
            <>
              {COST_SCOPES.map((scope) => (
                <Scope key={scope} scope={scope} table={view[scope]} />
              ))}
              <Notes view={view} />
            </>
          )}
        </Loaded>
      </div>
    </Modal>
  )
}

export function CostStatusItem(): ReactNode {
  const { t } = useTranslation()
  const session = useShownSession()
  const mark = useRequestMark()
  const reply = useQuery('cost.session', mark > 0 ? session : null, mark)
  const cost = reply?.ok && formatSpending(reply.value)
  if (!cost) return null
  return (
    <button
      type="button"
      className="status-item figures"
      title={t('cost.detail')}
      onClick={() => openOverlay({ kind: 'cost' })}
    >
      {cost}
    </button>
  )
}
