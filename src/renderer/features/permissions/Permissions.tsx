import './permissions.css'
import { type ComponentType, type ReactNode, useEffect } from 'react'
import { useTranslation } from 'react-i18next'
import type { Project } from '#contract/app-state'
import { useChanger } from '../../state/core/query'
import {
  dismissAddedFolder,
  usePermissions,
  usePermissionsView,
  watchPermissions,
} from '../../state/core/permissions'
import type { SessionRef } from '../../state/session/sessions'
import { recallTrust, useCheckout } from '../../state/core/trust'
import { closeOverlay } from '../../state/core/view'
import { InlineRefusal } from '../../ui/RefusalText'
import { Loaded } from '../../ui/Loaded'
import { SwitchRow } from '../../ui/Switch'
import { withSpace } from '../../ui/format'
import type { SectionProps } from './SettingLists'
import { describeSandbox, hasSandbox } from './SandboxText'
import { SettingsProblems } from './SettingsProblems'

export function SandboxSection({ session, view }: SectionProps): ReactNode {
  const { t } = useTranslation()
  const { change, refusal } = useChanger()
  const { isOn, isFixed } = view.autoAllow
  return (
    <>
      <p className="small-print muted">{describeSandbox(view.sandbox, t)}</p>
      {hasSandbox(view.sandbox) && (
        <SwitchRow
          label={t('sandbox.autoAllow')}
          hint={t(isFixed ? 'sandbox.fixed' : 'sandbox.autoAllowHint')}
          checked={isOn}
          disabled={isFixed}
          onCheckedChange={(checked) =>
            void change('permissions.setAutoAllow', { ...session, isOn: checked })
          }
        />
      )}
      <InlineRefusal refusal={refusal} />
    </>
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

/** Why some of the project's settings do not count. */
export function IgnoredSettings({ project, root }: { project: Project; root: string }): ReactNode {
  return (
    <>
      <SettingsProblems problems={usePermissionsView()?.problems ?? []} root={root} />
      <Untrusted tab={project} root={root} />
    </>
  )
}

interface WithPermissionsProps {
  session: SessionRef
  Section: ComponentType<SectionProps>
}

export function WithPermissions({ session, Section }: WithPermissionsProps): ReactNode {
  const reply = usePermissions((permissions) => permissions.reply)
  useEffect(() => {
    dismissAddedFolder()
    watchPermissions(session)
  }, [session])
  return <Loaded reply={reply}>{(view) => <Section session={session} view={view} />}</Loaded>
}
