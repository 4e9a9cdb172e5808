import './permissions.css'
import { type ReactNode, useEffect, useId, useRef } from 'react'
import { useTranslation } from 'react-i18next'
import type { Project } from '#contract/app-state'
import { useChanger } from '../../state/core/query'
import { dismissAddedFolder, reloadPermissions, usePermissions } from '../../state/core/permissions'
import type { SessionRef } from '../../state/session/sessions'
import { recallTrust, useCheckout } from '../../state/core/trust'
import { closeOverlay } from '../../state/core/view'
import { InlineRefusal } from '../../ui/RefusalText'
import { Loaded } from '../../ui/Loaded'
import { Modal } from '../../ui/Modal'
import { Switch } from '../../ui/Switch'
import { withSpace } from '../../ui/format'
import { FoldersSection, HostsSection, RulesSection, type SectionProps } from './SettingLists'
import { describeSandbox, hasSandbox } from './SandboxText'
import { SettingsProblems } from './SettingsProblems'

function SandboxSection({ session, view, isWanted }: SectionProps & { isWanted: boolean }): ReactNode {
  const { t } = useTranslation()
  const id = useId()
  const { change, refusal } = useChanger()
  const section = useRef<HTMLElement>(null)
  const { isOn, isFixed } = view.autoAllow

  useEffect(() => {
    if (!isWanted) return undefined
    // After the dialog has put the focus on its first field.
    const frame = requestAnimationFrame(() => section.current?.focus())
    return () => cancelAnimationFrame(frame)
  }, [isWanted])

  return (
    <section ref={section} tabIndex={-1} aria-label={t('sandbox.title')}>
      <header>
        <h3>{t('sandbox.title')}</h3>
        <p className="small-print muted">{describeSandbox(view.sandbox, t)}</p>
      </header>
      {hasSandbox(view.sandbox) && (
        <div className="switch-row">
          <div>
            <label htmlFor={id}>{t('sandbox.autoAllow')}</label>
            <p className="small-print muted">{t(isFixed ? 'sandbox.fixed' : 'sandbox.autoAllowHint')}</p>
          </div>
          <Switch
            id={id}
            checked={isOn}
            disabled={isFixed}
            onCheckedChange={(checked) =>
              void change('permissions.setAutoAllow', { ...session, isOn: checked })
            }
          />
        </div>
      )}
      <InlineRefusal refusal={refusal} />
    </section>
  )
}

function Untrusted({ tab, root }: { tab: Project; root: string }): ReactNode {
  const { t } = useTranslation()
  const project = useCheckout(tab, root)
  if (project.untrusted.length === 0) return null
  return (
    <p className="untrusted-note">
      {withSpace(t('trust.pending', { count: project.untrusted.length }))}
      <button
        type="button"
        className="text-button"
        onClick={() => {
          closeOverlay()
          recallTrust(project.root)
        }}
      >
        {t('trust.show')}
      </button>
    </p>
  )
}

interface PermissionsProps {
  project: Project
  session: SessionRef
  section?: 'sandbox'
}

export function Permissions({ project, session, section }: PermissionsProps): ReactNode {
  const { t } = useTranslation()
  const reply = usePermissions((permissions) => permissions.reply)
  useEffect(() => {
    dismissAddedFolder()
    void reloadPermissions()
  }, [])

  return (
    <Modal title={t('permissions.title')} onClose={closeOverlay}>
      <div className="permissions">
        <Loaded reply={reply}>
          {(view) => (
            <>
              <SettingsProblems problems={view.problems} root={session.root} />
              <Untrusted tab={project} root={session.root} />
              <RulesSection session={session} view={view} />
              <FoldersSection session={session} view={view} />
              {hasSandbox(view.sandbox) && <HostsSection session={session} view={view} />}
              <SandboxSection session={session} view={view} isWanted={section === 'sandbox'} />
            </>
          )}
        </Loaded>
      </div>
    </Modal>
  )
}
