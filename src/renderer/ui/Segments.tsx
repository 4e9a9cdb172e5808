import './segments.css'
import { RadioGroup } from 'radix-ui'
import { type ReactNode, useId } from 'react'

interface SegmentsProps<Value extends string> {
  label: string
  /** In the flow of a sentence, not a row of a form. */
  small?: boolean
  /** A heading above it says the same. */
  hidesLabel?: boolean
  value: Value
  options: [value: Value, label: string][]
  onChange: (value: Value) => void
}

export function Segments<Value extends string>({
  label,
  small = false,
  hidesLabel = false,
  value,
  options,
  onChange,
}: SegmentsProps<Value>): ReactNode {
  const id = useId()
  function choose(chosen: string): void {
    const option = options.find(([one]) => one === chosen)
    if (option) onChange(option[0])
  }
  return (
    <div className={small ? 'preference preference-small' : 'preference'}>
      <span id={id} hidden={hidesLabel}>
        {label}
      </span>
      <RadioGroup.Root className="segments" aria-labelledby={id} value={value} onValueChange={choose}>
        {options.map(([option, text]) => (
          <RadioGroup.Item key={option} value={option}>
            {text}
          </RadioGroup.Item>
        ))}
      </RadioGroup.Root>
    </div>
  )
}
