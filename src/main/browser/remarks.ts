import type { PageDialog, PageState } from '#contract/preview'
import { cut } from './action-support'
import type { BrowserPage } from './page'
import { formatTabs } from './tabs'

const MAX_NEW_PROBLEMS = 5
const MAX_MESSAGE_CHARACTERS = 2000

function describeDialog({ kind, message, defaultText }: PageDialog): string {
  const says = JSON.stringify(cut(message, MAX_MESSAGE_CHARACTERS))
  const sentences: Record<PageDialog['kind'], string> = {
    alert: `The page shows an alert: ${says}. Close it with dialog.`,
    confirm: `The page asks to confirm: ${says}. Answer with dialog and accept.`,
    prompt: `The page asks for text: ${says}, by default ${JSON.stringify(defaultText)}. Answer with dialog, accept and text.`,
    beforeunload:
      'The page asks whether to leave it, since changes may be lost. Answer with dialog and accept.',
    'sign-in': `The server asks for a sign-in: ${says}. Answer with dialog, accept and text as USER:PASSWORD, or let the user do it.`,
  }
  return sentences[kind]
}

function describeRefusals(page: BrowserPage): string[] {
  const refused = page.takeRefused()
  const documents = new Set(refused.filter(({ isDocument }) => isDocument).map(({ url }) => url))
  const parts = new Set(refused.filter(({ isDocument }) => !isDocument).map(({ url }) => new URL(url).origin))
  const remarks = [...documents].map(
    (url) =>
      `Navigation to ${url} was blocked. To go there, navigate to it. For a pop-up, frame or form, use allow with that url and try again.`,
  )
  if (parts.size > 0)
    remarks.push(
      `Requests to ${[...parts].join(', ')} were blocked, since no rule allows them. If the page needs one, use allow with that url and try again.`,
    )
  return remarks
}

/** What the model has to know beside an action's result. `known` is the state that it was last told of. */
export function takeRemarks(page: BrowserPage, known: PageState): string[] {
  const { state } = page
  const listTabs = ({ tab, tabs }: PageState): string => [tab, ...tabs.map(({ id }) => id)].join()
  const haveTabsChanged =
    Math.max(state.tabs.length, known.tabs.length) > 1 && listTabs(state) !== listTabs(known)
  const problems = page.takeNewProblems()
  return [
    state.dialog && describeDialog(state.dialog),
    state.chooser &&
      !known.chooser &&
      'A file chooser is open. To choose, use upload with files and no target.',
    haveTabsChanged && formatTabs(state),
    ...describeRefusals(page),
    problems.length > 0 &&
      `New in the console (${problems.length}):\n${problems.slice(0, MAX_NEW_PROBLEMS).join('\n')}`,
  ].filter((remark) => typeof remark === 'string')
}
