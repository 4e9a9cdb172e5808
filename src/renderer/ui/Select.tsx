import type { ReactNode } from 'react'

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
