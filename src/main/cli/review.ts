import { formatPlace, parseReviewArgument, type Review } from '#contract/code-review'
import type { EngineClient } from '#contract/engine-client'
import { CommandError } from '#contract/errors'
import { logged } from '../system/log'
import { describeEnding } from './messages'
import type { CommandOutcome, SessionAddress } from './report'

const SCOPES = {
  turn: 'the last turn',
  session: 'this session',
  uncommitted: 'uncommitted',
  base: 'against the base branch',
}
const REASONS = { hidden: 'secret or denied', size: 'too large', 'not-text': 'not text' }

function describeOutcome({ outcome, failure, findings: { length } }: Review): string {
  if (outcome === 'done') return length === 0 ? 'No findings.' : `${length} finding${length > 1 ? 's' : ''}.`
  if (outcome === 'prose') return 'The reviewer gave no list of findings. Read its answer.'
  if (outcome === 'failed') return `The review failed. ${describeEnding('failed', failure)}`
  return 'The review did not finish, so there may be more to find. Run it again, or give it a narrower focus.'
}

export function formatReview(review: Review): string {
  const { scope, fileCount, findings, remarks, leftOut } = review
  const parts = [
    `Review of ${fileCount} changed file${fileCount > 1 ? 's' : ''} (${SCOPES[scope.kind]}). ${describeOutcome(review)}`,
    ...findings.map(
      (one) => `${`${formatPlace(one)} [${one.severity}]`.trim()}\n${one.text.replace(/^/gm, '  ')}`,
    ),
    remarks,
    leftOut.map(({ path, reason }) => `Left out of the diff: ${path} (${REASONS[reason]})`).join('\n'),
  ]
  // The reviewer's text must not be able to control the terminal.
  return parts
    .filter(Boolean)
    .join('\n\n')
    .replace(/[^\P{Cc}\n\t]/gu, '')
}

/** Succeeds when the reviewer finished, whatever it found. */
export async function review(
  engine: EngineClient,
  at: SessionAddress,
  argument: string,
): Promise<CommandOutcome> {
  const stop = (): void => void engine.invoke('review.stop', at).catch(logged('stop the review'))
  process.once('SIGINT', stop)
  try {
    const result = await engine.invoke('review.run', { ...at, ...parseReviewArgument(argument) })
    const { outcome, scope, remarks, leftOut } = result
    const findings = result.findings.map(({ path, line, severity, text }) => ({ path, line, severity, text }))
    return {
      text: formatReview(result),
      ok: outcome === 'done' || outcome === 'prose',
      isReport: true,
      fields: { review: { outcome, scope: scope.kind, findings, remarks, left_out: leftOut } },
    }
  } catch (error) {
    if (!(error instanceof CommandError) || error.code !== 'untrusted') throw error
    return { text: 'A review runs git, so it needs a trusted folder. Pass --trust.', ok: false }
  } finally {
    process.off('SIGINT', stop)
  }
}
