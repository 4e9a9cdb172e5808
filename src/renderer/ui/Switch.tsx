import './switch.css'
import { Switch as Parts } from 'radix-ui'
import { type ReactNode, useId } from 'react'

export function Switch(props: Parts.SwitchProps): ReactNode {
  return (
    <Parts.Root className="switch" {...props}>
      <Parts.Thumb />
    </Parts.Root>
  )
}

export function SwitchRow({
  label,
  hint,
  ...rest
}: Parts.SwitchProps & { label: string; hint?: string }): ReactNode {
  const id = useId()
  return (
    <div className="switch-row">
      <div>
        <label htmlFor={id}>{label}</label>
        {hint && <p className="small-print muted">{hint}</p>}
      </div>
      <Switch id={id} {...rest} />
    </div>
  )
}
