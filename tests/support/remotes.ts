import { git } from './repository'

/** Gives the repository a bare `origin` in one empty folder, and a colleague's clone of it in another. */
export function addRemote(root: string, remote: string, colleague: string) {
  git(remote, 'init', '-q', '--bare', '-b', 'main')
  git(root, 'remote', 'add', 'origin', remote)
  git(root, 'push', '-q', '-u', 'origin', 'main')
  git(colleague, 'clone', '-q', remote, '.')
}

export const PULL_REQUEST_URL = 'https://github.example/shop/web/pull/7'

const run = (name: string, conclusion: string, job: number, startedAt = '2026-01-01T10:00:00Z') => ({
  __typename: 'CheckRun',
  name,
  workflowName: 'CI',
  status: conclusion ? 'COMPLETED' : 'IN_PROGRESS',
  conclusion,
  startedAt,
  detailsUrl: `https://github.example/shop/web/actions/runs/5/job/${job}`,
})

/** What `gh pr view --json` prints. */
export function pullRequestJson(headRefOid: string) {
  return JSON.stringify({
    number: 7,
    title: 'Add totals',
    url: PULL_REQUEST_URL,
    state: 'OPEN',
    isDraft: false,
    headRefOid,
    statusCheckRollup: [
      run('lint', 'SUCCESS', 14, '2026-01-01T11:00:00Z'),
      run('lint', 'FAILURE', 11),
      run('test', 'FAILURE', 12),
      run('build', '', 13),
      { __typename: 'StatusContext', context: 'deploy', state: 'ERROR', targetUrl: 'javascript:alert(1)' },
    ],
  })
}
