import type { TFunction } from 'i18next'
import { Shield, ShieldCheck, ShieldOff } from 'lucide-react'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import type { SandboxStatus } from '#contract/permissions'
import type { PermissionQuestion } from '#contract/questions'
import { usePermissionsView } from '../../state/core/permissions'
import { openSettings } from '../../state/core/view'

export function hasSandbox({ kind }: SandboxStatus): boolean {
  return kind === 'bubblewrap' || kind === 'seatbelt'
}

export function leavesSandbox({ sandbox }: PermissionQuestion): boolean {
  return sandbox !== undefined && hasSandbox(sandbox.status) && !sandbox.isInside
}

/** What the sandbox does, or why there is none and how to get it. */
export function describeSandbox(status: SandboxStatus, t: TFunction): string {
  return status.kind === 'none'
    ? t(`sandbox.none.${status.why}`, { detail: status.detail.trim().replace(/\.$/, '') })
    : t(status.kind === 'off' ? 'sandbox.off' : 'sandbox.on', { name: status.kind })
}

interface SandboxLineProps {
  status: SandboxStatus
  isInside: boolean
  /** The command names a path outside the workspace. */
  reachesOut: boolean
}

/** Where a command would run. */
export function SandboxLine({ status, isInside, reachesOut }: SandboxLineProps): ReactNode {
  const { t } = useTranslation()
  const leaves = hasSandbox(status) && !isInside
  const Icon = isInside ? ShieldCheck : ShieldOff
  return (
    <p className={leaves ? 'sandbox-line sandbox-left' : 'sandbox-line'}>
      <Icon size={13} aria-hidden />
      <span>
        {hasSandbox(status)
          ? t(!isInside ? 'sandbox.outside' : reachesOut ? 'sandbox.insideOnly' : 'sandbox.inside')
          : describeSandbox(status, t)}
      </span>
    </p>
  )
}

export function SandboxStatusItem(): ReactNode {
  const { t } = useTranslation()
  const status = usePermissionsView()?.sandbox
  if (!status) return null
  const Icon = hasSandbox(status) ? Shield : ShieldOff
  const label = status.kind === 'none' ? status.why : status.kind === 'off' ? 'off' : 'on'
  return (
    <button
      type="button"
      className="status-item"
      title={describeSandbox(status, t)}
      onClick={() => openSettings({ section: 'sandbox' })}
    >
      <Icon size={12} aria-hidden />
      <span className="truncate">{t(`sandbox.status.${label}`)}</span>
    </button>
  )
}
