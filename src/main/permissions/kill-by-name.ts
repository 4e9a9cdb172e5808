const NAME_KILLER = /(^|[\s;&|(`'"/\\])(pkill|killall5?)(\s|$)/
const KILLS_A_SEARCH = [/(^|[\s;&|(`])kill\b/, /\b(pgrep|pidof)\b|\bps\b[^;&\n]*\|/]
const KILLS_EVERYTHING = /(^|[\s;&|(`])kill( +[-\w]+){1,3} +-1 *($|[;&|)])/m
const WINDOWS_NAME_KILLER =
  /\btaskkill\b.*[/-](im|fi)\b|\bstop-process\b.*-(process)?name\b|\bget-process\b.*\|\s*stop-process\b/i

/** Such a command can hit programs that the agent never started, Coppice among them. */
export function killsByName(command: string): boolean {
  return (
    [NAME_KILLER, KILLS_EVERYTHING, WINDOWS_NAME_KILLER].some((pattern) => pattern.test(command)) ||
    KILLS_A_SEARCH.every((pattern) => pattern.test(command))
  )
}
