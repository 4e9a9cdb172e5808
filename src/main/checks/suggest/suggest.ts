import type { CheckSuggestion } from '#contract/project-checks'
import { type Candidate, Folder } from './folder'
import { suggestPython } from './python'
import {
  suggestComposerScripts,
  suggestDenoTasks,
  suggestJustRecipes,
  suggestMakeTargets,
  suggestPackageScripts,
} from './tasks'
import { suggestToolchains } from './toolchains'

const LANGUAGES = [
  suggestPackageScripts,
  suggestDenoTasks,
  suggestComposerScripts,
  suggestPython,
  suggestToolchains,
]

/**
 * The checks that the files at the top of a project suggest, the recommended first. Nothing is run.
 * `remembered` is the command that the user last checked a merge with.
 */
export async function suggestChecks(root: string, remembered = ''): Promise<CheckSuggestion[]> {
  const folder = await Folder.open(root)
  const [just, make, ...languages] = await Promise.all([
    suggestJustRecipes(folder),
    suggestMakeTargets(folder),
    ...LANGUAGES.map((suggest) => suggest(folder)),
  ])
  // A justfile or Makefile says how the project wants its tools to be run, so it wins over their defaults.
  const after = (earlier: Candidate[], later: Candidate[]): Candidate[] => [
    ...earlier,
    ...later.map((one) =>
      earlier.some(({ kind }) => kind === one.kind) ? { ...one, isCovered: true } : one,
    ),
  ]
  const candidates = after(after(just, make), languages.flat())
  const onlyBuilds = candidates.every(({ kind }) => kind === 'build')
  const suggestions = candidates
    .filter(({ command }) => command !== remembered)
    .map(({ command, file, kind, isCovered }) => ({
      command,
      file,
      isRecommended: !isCovered && (kind !== 'build' || onlyBuilds),
    }))
    .sort((a, b) => Number(b.isRecommended) - Number(a.isRecommended))
  return remembered ? [{ command: remembered, file: null, isRecommended: true }, ...suggestions] : suggestions
}
