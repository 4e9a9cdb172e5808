import path from 'node:path'
import { gitCall } from '../../../permissions/commands/git'
import { bashParser } from '../../../permissions/shell/grammar'
import { type CommandStep, type Step, stepsOf } from '../../../permissions/shell/steps'
import { programName } from '../../../permissions/shell/wrappers'
import { ANY_PATH } from './file-claims'
import { matchNamed, type PathMatcher } from './named-paths'

const STAGING = /^(add|stage|rm|mv|restore|checkout|apply|update-index)$/

async function matchStaged(step: CommandStep): Promise<PathMatcher | null> {
  const [name = '', ...args] = step.words.map((word) => (word.isKnown ? word.text : ANY_PATH))
  if (programName(name) !== 'git') return null
  const { rest, folders } = gitCall(args)
  const [subcommand = '', ...others] = rest
  if (!STAGING.test(subcommand)) return null
  const paths = others.filter((arg) => !arg.startsWith('-'))
  const isEverything =
    step.addsArguments ||
    subcommand === 'apply' ||
    paths.length === 0 ||
    paths.some((one) => /^:|\*\*/.test(one))
  if (isEverything) return () => 'inside'
  // To git, a star also matches slashes.
  const patterns = paths.flatMap((one) => [one, one.replace(/[^/]*\*[^/]*$/, `${ANY_PATH}/$&`)])
  return matchNamed(
    patterns,
    step.places.map((place) => place && path.resolve(place, ...folders)),
  )
}

/** Says of an absolute path whether the line's git commands may stage it. `null` for a line that stages nothing. */
export async function claimStaged(
  line: string,
  cwd: string,
  home: string,
): Promise<((file: string) => boolean) | null> {
  if (!/\bgit\b/.test(line)) return null
  const steps = await bashParser()
    .then((parser) => stepsOf(parser, line, cwd, home))
    .catch((): Step[] => [])
  const found = await Promise.all(steps.filter((step) => step.kind === 'command').map(matchStaged))
  const matchers = found.filter((matcher) => matcher !== null)
  return matchers.length > 0 ? (file) => matchers.some((matcher) => matcher(file) !== null) : null
}
