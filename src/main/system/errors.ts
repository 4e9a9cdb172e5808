/** The `code` of a system error, such as `ENOENT`. */
export function errorCode(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error && typeof error.code === 'string' ? error.code : undefined
}

export function isMissing(error: unknown): boolean {
  return ['ENOENT', 'ENOTDIR'].includes(errorCode(error) ?? '')
}

/** Gives `null` for a path that does not exist. Other errors stay errors: unreadable is not absent. */
export async function unlessMissing<Value>(operation: Promise<Value>): Promise<Value | null> {
  try {
    return await operation
  } catch (error) {
    if (isMissing(error)) return null
    throw error
  }
}

/** The message at the end of an error's chain of causes. A failed connection has one for each address tried. */
export function describeCause(error: unknown): string {
  if (error instanceof AggregateError) return [...new Set(error.errors.map(describeCause))].join('; ')
  if (error instanceof Error && error.cause) return describeCause(error.cause)
  const message = (error instanceof Error ? error.message : String(error)).trim()
  const code = errorCode(error)
  return code && !message.includes(code) ? `${message} (${code})` : message
}
