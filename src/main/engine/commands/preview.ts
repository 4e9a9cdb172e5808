import type { Handlers } from '#contract/commands'
import type { browserCommands, previewCommands as declared } from '#contract/preview'
import type { Projects } from '../../projects/projects'
import type { Services } from '../../projects/services'
import { storeImage } from '../../system/images/images'
import type { ClientBrowser } from '../browser/client-browser'

export function previewCommands(
  projects: Projects,
  { blobs }: Services,
  browser: ClientBrowser,
): Handlers<keyof typeof declared | keyof typeof browserCommands> {
  return {
    'browser.report': ({ state, loadedAt, ...at }) => browser.track(at).update({ state, loadedAt }),
    'browser.addProblem': (at) => browser.track(at).addProblem(at.problem),
    'browser.checkRequest': (at) => browser.track(at).checkRequest(at),

    'preview.servers': async ({ root }) =>
      (await projects.get(root).servers.ports()).map((port) => `http://localhost:${port}`),
    'preview.open': (at) => browser.openAddress(at, at.address),
    'preview.go': (at) => browser.go(at, at.to),
    'preview.resize': async (at) => (await browser.openPage(at)).resize(at.viewport),
    'preview.input': (at) => browser.sendInput(at, at.input),
    'preview.elementAt': (at) => browser.findElement(at, at.x, at.y),
    async 'preview.pick'(at) {
      const element = await browser.findElement(at, at.x, at.y)
      if (!element) return null
      const { selector, markup } = element
      const image = await storeImage(await browser.captureElement(at, element), blobs, selector)
      return { url: browser.track(at).state.url, selector, markup, image }
    },
  }
}
