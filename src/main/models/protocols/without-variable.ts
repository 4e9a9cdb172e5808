/** Runs an SDK's constructor with a variable hidden, where no option stops the SDK from reading it. */
export function withoutVariable<Value>(name: string, make: () => Value): Value {
  const value = process.env[name]
  if (value === undefined) return make()
  delete process.env[name]
  try {
    return make()
  } finally {
    process.env[name] = value
  }
}
