import './status.css'
import type { TFunction } from 'i18next'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import { formatSpending } from '#contract/cost'
import { ENVIRONMENT_PROVIDER } from '#contract/model-refs'
import type { StatusField, StatusView } from '#contract/status'
import { useQuery } from '../../state/core/query'
import { closeOverlay, openOverlay, openSettings } from '../../state/core/view'
import { useConversation } from '../../state/session/conversation'
import type { SessionRef } from '../../state/session/sessions'
import { Button } from '../../ui/Button'
import { formatTokens } from '../../ui/format'
import { Loaded } from '../../ui/Loaded'
import { Modal } from '../../ui/Modal'

const AS_CODE = ['sessionId', 'folder', 'branch', 'checks', 'settingsFiles']

function describeStatus(view: StatusView, t: TFunction): Record<StatusField, string> {
  const { sandbox, context } = view
  const used = formatTokens(context.used)
  const provider = view.provider === ENVIRONMENT_PROVIDER ? t('providers.environment') : view.provider
  return {
    session: view.title,
    sessionId: view.sessionId,
    folder: view.folder,
    branch: view.branch ?? '',
    model: view.model,
    provider: view.endpoint && `${provider} · ${view.endpoint}`,
    effort: t(`effort.${view.effort ?? 'auto'}`),
    mode: t(`mode.name.${view.mode}`),
    sandbox: t(
      `sandbox.status.${sandbox.kind === 'none' ? sandbox.why : sandbox.kind === 'off' ? 'off' : 'on'}`,
    ),
    context: context.window
      ? t('sessionStatus.tokensOf', { used, window: formatTokens(context.window) })
      : t('sessionStatus.tokens', { used }),
    cost: formatSpending(view.spending) ?? (view.spending.requests > 0 ? t('cost.noPrice') : ''),
    checks: view.checks.join('\n'),
    servers: view.servers
      .map(({ name, isFailed }) => (isFailed ? t('sessionStatus.failedServer', { name }) : name))
      .join(', '),
    settingsFiles: view.settingsFiles.join('\n'),
    version: view.version,
  }
}

export function StatusDialog({ session }: { session: SessionRef }): ReactNode {
  const { t } = useTranslation()
  const reply = useQuery(
    'status.view',
    session,
    useConversation(({ transcript }) => transcript.leaf),
  )
  return (
    <Modal title={t('sessionStatus.title')} onClose={closeOverlay}>
      <div className="session-status">
        <Loaded reply={reply}>
          {(view) => (
            <dl>
              {(Object.entries(describeStatus(view, t)) as [StatusField, string][]).map(([name, value]) => (
                <div key={name}>
                  <dt>{t(`sessionStatus.label.${name}`)}</dt>
                  <dd className={value ? undefined : 'muted'}>
                    {value && AS_CODE.includes(name) ? (
                      <code>{value}</code>
                    ) : (
                      value || t('sessionStatus.none')
                    )}
                  </dd>
                </div>
              ))}
            </dl>
          )}
        </Loaded>
        <div className="actions actions-end">
          <Button
            // An Enter still held from the message box must not leave this dialog.
            onKeyDown={(event) => event.repeat && event.preventDefault()}
            onClick={() => openSettings()}
          >
            {t('cost.openSettings')}
          </Button>
          <Button onClick={() => openOverlay({ kind: 'doctor' })}>{t('sessionStatus.doctor')}</Button>
        </div>
      </div>
    </Modal>
  )
}
