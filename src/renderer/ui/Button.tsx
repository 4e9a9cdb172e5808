import './button.css'
import type { LucideIcon } from 'lucide-react'
import type { ComponentProps, ReactNode } from 'react'

interface ButtonProps extends ComponentProps<'button'> {
  variant?: 'default' | 'primary' | 'danger' | 'quiet'
  icon?: LucideIcon
  /** The key that does the same. It stays out of the button's accessible name. */
  hint?: string
}

export function Button({
  variant = 'default',
  icon: Icon,
  hint,
  className = '',
  children,
  ...rest
}: ButtonProps): ReactNode {
  return (
    <button type="button" className={`button button-${variant} ${className}`} {...rest}>
      {Icon && <Icon size={14} aria-hidden />}
      {children}
      {hint && <kbd aria-hidden>{hint}</kbd>}
    </button>
  )
}

interface IconButtonProps extends ComponentProps<'button'> {
  icon: LucideIcon
  label: string
}

export function IconButton({ icon: Icon, label, className = '', ...rest }: IconButtonProps): ReactNode {
  return (
    <button type="button" className={`icon-button ${className}`} aria-label={label} title={label} {...rest}>
      <Icon size={15} aria-hidden />
    </button>
  )
}
