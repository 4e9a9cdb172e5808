import type { ScratchResult } from '#contract/verdict'
import { ranNoTests } from '../checks/status/no-tests'

const MAX_TREES = 300
const WORST_FIRST = ['failed', 'flaky', 'unchecked'] as const

function withoutEmptyPass(result: ScratchResult): ScratchResult {
  if (result.outcome !== 'passed' || !ranNoTests(result.output)) return result
  const output = `${result.output.trimEnd()}\n\n${result.command} ran no tests, so it proves nothing.`
  return { ...result, outcome: 'unchecked', output }
}

/** The check that did not pass, or `null` where all did. */
export function findWorstResult(all: readonly ScratchResult[]): ScratchResult | null {
  const results = all.map(withoutEmptyPass)
  return WORST_FIRST.flatMap((kind) => results.filter(({ outcome }) => outcome === kind))[0] ?? null
}

interface CheckedTree {
  /** The project folder. Two projects in one repository have the same trees. */
  origin: string
  checks: readonly string[]
  tree: string
}

const toKey = ({ origin, checks, tree }: CheckedTree): string => JSON.stringify([origin, checks, tree])

/** What the checks said about the latest trees. `null` is a pass. */
export class TreeResults {
  readonly #results = new Map<string, ScratchResult | null>()

  find(checked: CheckedTree): ScratchResult | null | undefined {
    return this.#results.get(toKey(checked))
  }

  /** A run that could not be made says nothing about the tree. */
  remember(checked: CheckedTree, result: ScratchResult | null): void {
    if (result?.outcome === 'unchecked') return
    this.#results.set(toKey(checked), result)
    for (const key of [...this.#results.keys()].slice(0, -MAX_TREES)) this.#results.delete(key)
  }

  /** The cause of a failure may lie outside the tree, as with a package that was not installed. */
  forgetFailures(): void {
    for (const [key, result] of this.#results) if (result) this.#results.delete(key)
  }
}
