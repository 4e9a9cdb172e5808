import type { App } from '../e2e/app'
import type { StoredSession } from '../support/stored-sessions'

/** Clicks the session in the sidebar. Gives the time until a frame has shown its ending. */
export async function openSession({ page }: App, session: StoredSession): Promise<number> {
  await page.waitForFunction((id) => document.querySelector(`a[href="#${id}"]`) !== null, session.id)
  return page.evaluate(async ({ id, ending }) => {
    const isShown = () =>
      document.querySelector(`a[href="#${id}"][aria-current]`) &&
      [...document.querySelectorAll('[role=log] p')].some(
        (line) =>
          line.textContent === ending &&
          line.checkVisibility({ visibilityProperty: true }) &&
          line.getBoundingClientRect().bottom < innerHeight,
      )
    const start = performance.now()
    document.querySelector<HTMLElement>(`a[href="#${id}"]`)!.click()
    do {
      await new Promise(requestAnimationFrame)
      if (performance.now() - start > 30_000) throw new Error(`"${ending}" is not on screen.`)
    } while (!isShown())
    await new Promise((resolve) => setTimeout(resolve))
    return performance.now() - start
  }, session)
}
