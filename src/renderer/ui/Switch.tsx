import './switch.css'
import { Switch as Parts } from 'radix-ui'
import type { ReactNode } from 'react'

export function Switch(props: Parts.SwitchProps): ReactNode {
  return (
    <Parts.Root className="switch" {...props}>
      <Parts.Thumb />
    </Parts.Root>
  )
}
