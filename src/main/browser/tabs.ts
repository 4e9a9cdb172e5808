import type { PageState } from '#contract/preview'
import type { Action } from './action-support'
import type { BrowserPage } from './page'

export function formatTabs({ tab, tabs }: PageState): string {
  const lines = tabs.map(({ id, url, title, hasDialog }) =>
    [`${id}.`, url, JSON.stringify(title), id === tab && '(current)', hasDialog && '(has a dialog)']
      .filter(Boolean)
      .join(' '),
  )
  return ['Tabs:', ...lines].join('\n')
}

function findTab({ state }: BrowserPage, id: number): PageState['tabs'][number] {
  const tab = state.tabs.find((one) => one.id === id)
  if (!tab) throw new Error(`There is no tab ${id}. ${formatTabs(state)}`)
  return tab
}

export const tabs: Action = async (page, { id }, { begin }) => {
  if (id) {
    begin(`Switched to tab ${id}.`, { did: 'switchTab', name: findTab(page, id).title })
    await page.selectTab(id)
  }
  return formatTabs(page.state)
}

export const closeTab: Action = async (page, input, { begin }) => {
  const id = input.id || page.state.tab
  const { title } = findTab(page, id)
  if (page.state.tabs.length === 1) throw new Error('That is the only tab, so it stays open.')
  begin(`Closed tab ${id}.`, { did: 'closeTab', name: title })
  await page.closeTab(id)
  return formatTabs(page.state)
}
