import { isHarmlessSetting } from '../../git/harmless-settings'
import { isWrapper, programName } from '../shell/wrappers'
import { gitCall, onlyLists } from './git'

const INTERPRETERS =
  /^(python[\d.]*|py|pypy\d*|node|nodejs|deno|tsx|ts-node|ruby|perl|php|lua|luajit|r|rscript|julia|java|osascript|pwsh|powershell|cmd|[gmn]?awk|sqlite3|psql|mysql|uvx|pnpx|pipx|parallel|direnv|ssh)$/
const RUNNERS =
  /^((npm|pnpm|yarn|bun) (exec|x|dlx)|(uv|poetry|pipenv|pdm|conda|go|cargo) run|(bundle|mise) exec|(docker|podman|kubectl) (run|exec))$/
const DESTRUCTIVE =
  /^(rm|rmdir|mv|cp|dd|ln|tee|sed|find|chmod|chown|chgrp|truncate|shred|unlink|kill|rsync|scp|curl|wget|tar|export|unset|declare|cd|git (reset|clean|checkout|restore|rm|rebase|config|branch|filter-branch|push|switch|tag|worktree)|(npm|pnpm|yarn|cargo) publish|(docker|podman) (rm|rmi|system|volume)|kubectl delete|terraform (apply|destroy))$/
const PACKAGE_MANAGERS = /^(npm|pnpm|yarn|bun)$/
const WITH_SUBCOMMANDS =
  /^(git|gh|glab|npm|pnpm|yarn|bun|cargo|go|docker|docker-compose|podman|kubectl|helm|terraform|pip3?|uv|poetry|pipenv|pdm|conda|bundle|mise|gem|composer|dotnet|brew|apt|apt-get|systemctl|make|just|mvnw?|gradlew?|aws|gcloud|az|swift|flutter)$/

/** Whether a program's arguments can be code, or name any other program. */
export function runsAnything(program: string, subcommand = ''): boolean {
  return INTERPRETERS.test(program) || isWrapper(program) || RUNNERS.test(`${program} ${subcommand}`)
}

/** Whether a program runs code from its input, so that its arguments do not show what it does. */
export function runsItsInput(program: string, args: readonly string[]): boolean {
  if (/^(psql|mysql|sqlite3|ssh)$/.test(program)) return !args.some((arg) => /^-[ce]$|\s/.test(arg))
  return INTERPRETERS.test(program) && (args.includes('-') || args.every((arg) => arg.startsWith('-')))
}

export function isDestructive(program: string, args: readonly string[]): boolean {
  const isForced =
    program === 'git' &&
    args.some((arg) => /^(--force|--delete|--mirror|-[fdD]$|[+:]|drop$|clear$)/.test(arg))
  return isForced || DESTRUCTIVE.test(program) || DESTRUCTIVE.test(`${program} ${args[0]}`)
}

/** How many arguments it takes to say what a program will do: one for `npm test`, two for `npm run build`. */
export function subcommandLength(program: string, first = ''): number {
  if (PACKAGE_MANAGERS.test(program) && /^run(-script)?$/.test(first)) return 2
  if (/^(gh|glab|aws|gcloud|az)$/.test(program) || /^(docker compose|git stash)$/.test(`${program} ${first}`))
    return 2
  return WITH_SUBCOMMANDS.test(program) ? 1 : 0
}

/** The `build` of `npm run build` is not the folder of that name. */
export function withoutSubcommand(program: string, args: readonly string[]): string[] {
  const length = subcommandLength(program, args[0])
  return args.filter((arg, index) => index >= length || !/^\w[\w:-]*$/.test(arg))
}

/** Whether a rule that allows any arguments after these words would allow any code. */
export function opensEverything(program: string, args: readonly string[]): boolean {
  const [first, second] = args.filter((arg) => !arg.startsWith('-'))
  if (runsAnything(program)) return first === undefined || runsAnything(first)
  if (runsAnything(program, first)) return second === undefined || runsAnything(second)
  if (/^(uv|poetry|pipenv|pdm|conda|bundle)$/.test(program)) return first === undefined
  return (
    PACKAGE_MANAGERS.test(program) &&
    (first === undefined || (first.startsWith('run') && second === undefined))
  )
}

const NAME_KILLER = /(^|[\s;&|(`'"/\\])(pkill|killall5?)(\s|$)/
const KILLS_A_SEARCH = [/(^|[\s;&|(`])kill\b/, /\b(pgrep|pidof)\b|\bps\b[^;&\n]*\|/]
const KILLS_EVERYTHING = /(^|[\s;&|(`])kill( +[-\w]+){1,3} +-1 *($|[;&|)])/m
const WINDOWS_NAME_KILLER =
  /\btaskkill\b.*[/-](im|fi)\b|\bstop-process\b.*-(process)?name\b|\bget-process\b.*\|\s*stop-process\b/i

/** Such a command can end programs that the agent never started, including Coppice. */
export function killsByName(command: string): boolean {
  return (
    [NAME_KILLER, KILLS_EVERYTHING, WINDOWS_NAME_KILLER].some((pattern) => pattern.test(command)) ||
    KILLS_A_SEARCH.every((pattern) => pattern.test(command))
  )
}

const NEED_OUTSIDE = /^(gh|glab|ssh|scp|sftp|ssh-add|docker|docker-compose|podman)$/

function changesProtectedSetting(args: readonly string[]): boolean {
  if (args.some((arg) => /^(-f|--file)/.test(arg))) return false
  const [key = '', ...values] = args.filter((arg) => !/^(-|(un)?set$)/.test(arg))
  return args.some((arg) => /^--(global|system|worktree)$/.test(arg)) || !isHarmlessSetting(key, values)
}

/** The name, such as `gh`, of a command that needs keys, sockets or protected files, which the sandbox withholds. */
export function outsideName([first = '', ...args]: readonly string[]): string | null {
  const program = programName(first)
  if (NEED_OUTSIDE.test(program)) return program
  if (program !== 'git') return null
  const { rest } = gitCall(args)
  if (rest[0] === 'sparse-checkout' && rest[1] !== 'list') return 'git sparse-checkout'
  const isWriting = rest[0] === 'config' && !onlyLists(rest) && changesProtectedSetting(rest.slice(1))
  return isWriting ? 'git config' : null
}

/** These git commands may leave the sandbox together with one that has to, as in `git push && gh pr create`. */
export function isPlainCommit([program, subcommand = '']: readonly string[]): boolean {
  return program === 'git' && /^(add|commit|push)$/.test(subcommand)
}
