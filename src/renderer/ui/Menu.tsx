import './menu.css'
import { Check, type LucideIcon } from 'lucide-react'
import { DropdownMenu } from 'radix-ui'
import type { ReactNode } from 'react'

type MenuProps = DropdownMenu.DropdownMenuContentProps &
  Pick<DropdownMenu.DropdownMenuProps, 'open' | 'onOpenChange'> & { trigger: ReactNode }

export function Menu({ trigger, open, onOpenChange, ...content }: MenuProps): ReactNode {
  return (
    <DropdownMenu.Root open={open} onOpenChange={onOpenChange} modal={false}>
      <DropdownMenu.Trigger asChild>{trigger}</DropdownMenu.Trigger>
      <DropdownMenu.Portal>
        <DropdownMenu.Content align="start" sideOffset={4} {...content} />
      </DropdownMenu.Portal>
    </DropdownMenu.Root>
  )
}

export function MenuItem(props: { icon: LucideIcon; label: string; run: () => unknown }): ReactNode {
  return (
    <DropdownMenu.Item className="menu-item" onSelect={props.run}>
      <props.icon size={14} aria-hidden />
      {props.label}
    </DropdownMenu.Item>
  )
}

export function MenuChoice({ children, ...item }: DropdownMenu.DropdownMenuRadioItemProps): ReactNode {
  return (
    <DropdownMenu.RadioItem className="menu-item" {...item}>
      {children}
      <DropdownMenu.ItemIndicator asChild>
        <Check size={14} aria-hidden />
      </DropdownMenu.ItemIndicator>
    </DropdownMenu.RadioItem>
  )
}
