import '../../ui/menu.css'
import { ChevronDown } from 'lucide-react'
import { Popover } from 'radix-ui'
import { type ReactNode, useState } from 'react'
import { Button } from '../../ui/Button'

interface PickerProps {
  label: string
  value: string
  /** The list, which is mounted only while it is open. */
  children: (close: () => void) => ReactNode
}

export function Picker({ label, value, children }: PickerProps): ReactNode {
  const [open, setOpen] = useState(false)
  return (
    <Popover.Root open={open} onOpenChange={setOpen}>
      <Popover.Trigger asChild>
        <Button className="start-picker" aria-label={`${label}: ${value}`}>
          <code className="truncate">{value}</code>
          <ChevronDown size={13} aria-hidden />
        </Button>
      </Popover.Trigger>
      <Popover.Portal>
        <Popover.Content
          className="menu start-menu"
          aria-label={label}
          side="top"
          align="start"
          sideOffset={6}
        >
          {children(() => setOpen(false))}
        </Popover.Content>
      </Popover.Portal>
    </Popover.Root>
  )
}
