import { isRecord } from '#contract/json'

/** A copy without lone surrogates, which cutting text can leave behind and strict JSON parsers reject. */
export function wellFormed<Value>(value: Value): Value {
  return repair(value) as Value
}

function repair(value: unknown): unknown {
  if (typeof value === 'string') return value.toWellFormed()
  if (Array.isArray(value)) return value.map(repair)
  if (!isRecord(value)) return value
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key.toWellFormed(), repair(inner)]))
}
