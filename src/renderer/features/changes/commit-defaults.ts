import type { TFunction } from 'i18next'
import type { Author, ChangedFile } from '#contract/review'

const MAX_SUBJECT_CHARACTERS = 72
const COURTESY = /^(?:(?:please|can you|could you|would you|let's|help me)[ ,]+|请你?|麻烦你?|帮我|帮忙)+/i
const QUESTION = /^(why|what|how|where|when|which|who|is|are|does|do)\b|为什么|怎么|如何|什么/i
const SENTENCE_END = /[.!?](?: |$)|[。！？]/

/** The task that a session's title names, if it names one in full. */
function extractTask(title: string): string {
  const [sentence = ''] = title.replace(COURTESY, '').split(SENTENCE_END)
  const whole = sentence.endsWith('…') ? (/^(.{10,})(?:[,;，；]| and )/.exec(sentence)?.[1] ?? '') : sentence
  const task = whole
    .replace(/(^|\s)@/g, '$1')
    .replace(/[ ,]+$/, '')
    .trim()
  const isOneWord = /^\p{ASCII}*$/u.test(task) && !task.includes(' ')
  if (QUESTION.test(task) || isOneWord || task.length > MAX_SUBJECT_CHARACTERS) return ''
  // A path or an identifier keeps its case.
  return task.replace(/^[a-z](?=[a-z]* )/, (letter) => letter.toUpperCase())
}

function getFileName(path: string): string {
  return path.slice(path.lastIndexOf('/') + 1)
}

/** A subject line that costs no request: the session's task if it made these changes, or else what they are. */
export function suggestSubject(title: string, files: readonly ChangedFile[], t: TFunction): string {
  const [first, second] = files
  if (!first) return ''
  const task = files.some((file) => file.revertible) ? extractTask(title) : ''
  if (task) return task

  const verb =
    files.every((file) => file.status === first.status) && first.status !== 'mode' ? first.status : 'modified'
  const what =
    files.length > 2
      ? t('commit.subject.several', { name: getFileName(first.path), count: files.length - 1 })
      : second
        ? t('commit.subject.two', { one: getFileName(first.path), other: getFileName(second.path) })
        : getFileName(first.path)
  return t(`commit.subject.${verb}`, { what })
}

/** A change that may have begun as the user's own is committed only when they choose it. */
const AGENTS: Author['kind'][] = ['agent', 'command', 'session', 'agent-and-session', 'agent-then-you']

/** The agent's uncommitted files that are in the panel, or all the agent's where the panel has none of them. */
export function selectDefaultFiles(uncommitted: ChangedFile[], reviewed: ChangedFile[]): Set<string> {
  const inPanel = new Set(reviewed.map(({ path }) => path))
  const shown = uncommitted.filter(({ path }) => inPanel.has(path))
  return new Set(
    (shown.length > 0 ? shown : uncommitted)
      .filter(({ author, isPartlyStaged }) => AGENTS.includes(author.kind) && !isPartlyStaged)
      .map(({ path }) => path),
  )
}
