import path from 'node:path'
import electronLog from 'electron-log/node'

const MAX_FILE_BYTES = 2 * 1024 * 1024

const logger = electronLog.create({ logId: 'coppice' })
logger.transports.console.level = false
logger.transports.file.level = false
let conceal = (text: string): string => text

/** Starts writing the diagnostic log in `folder`. `hideSecrets` sees every line first. */
export function startLog(folder: string, hideSecrets: (text: string) => string): void {
  const { file } = logger.transports
  conceal = hideSecrets
  file.resolvePathFn = () => path.join(folder, 'coppice.log')
  file.writeOptions = { flag: 'a', mode: 0o600, encoding: 'utf8' }
  file.maxSize = MAX_FILE_BYTES
  file.sync = false
  file.level = 'info'
}

/** Never pass a file's contents, a message's text or a command's output. */
export function logInfo(message: string): void {
  logger.info(conceal(message))
}

/** Logs an error with its stack. `action` says what failed, as in "remove a temporary folder". */
export function logError(action: string, error: unknown): void {
  const cause = error instanceof Error ? error.stack : String(error)
  logger.error(conceal(`Could not ${action}: ${cause}`))
}

/** For `promise.catch(…)`, where the work can go on without the result. */
export function logged(action: string): (error: unknown) => undefined {
  return (error) => void logError(action, error)
}
