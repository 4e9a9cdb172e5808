import type { ComponentProps, ReactNode } from 'react'

/** A form whose submission does not load a page. */
export function Form({
  onSubmit,
  ...rest
}: Omit<ComponentProps<'form'>, 'onSubmit'> & { onSubmit: () => unknown }): ReactNode {
  return (
    <form
      {...rest}
      onSubmit={(event) => {
        event.preventDefault()
        onSubmit()
      }}
    />
  )
}

/** A `ref` for a box that opens with a draft, so that typing goes on where it stopped. */
export function placeCaretAtEnd(box: HTMLTextAreaElement | null): void {
  box?.setSelectionRange(box.value.length, box.value.length)
}

interface TextInputProps extends Omit<ComponentProps<'input'>, 'onChange'> {
  onChange: (text: string) => void
}

/** A field for a name, an address or a command, so spelling is not checked. */
export function TextInput({ onChange, ...rest }: TextInputProps): ReactNode {
  return (
    <input className="input" spellCheck={false} {...rest} onChange={({ target }) => onChange(target.value)} />
  )
}

interface SelectProps<Value extends string> {
  label: string
  value: Value
  options: [value: Value, label: string][]
  onChange: (value: Value) => void
}

export function Select<Value extends string>({
  label,
  value,
  options,
  onChange,
}: SelectProps<Value>): ReactNode {
  return (
    <select
      className="input"
      aria-label={label}
      value={value}
      onChange={({ target }) => {
        const option = options[target.selectedIndex]
        if (option) onChange(option[0])
      }}
    >
      {options.map(([option, text]) => (
        <option key={option} value={option}>
          {text}
        </option>
      ))}
    </select>
  )
}
