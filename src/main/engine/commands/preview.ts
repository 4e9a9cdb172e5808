import { storeImage } from '../../system/images/images'
import type { ClientBrowser } from '../browser/client-browser'
import type { DomainHandlers, EngineParts } from './parts'

export function previewCommands(
  { projects, services }: EngineParts,
  browser: ClientBrowser,
): DomainHandlers<'browser' | 'preview'> {
  return {
    'browser.report': ({ state, loadedAt, ...at }) => browser.findPage(at)?.update({ state, loadedAt }),
    'browser.addProblem': (at) => browser.findPage(at)?.addProblem(at.problem),
    'browser.touch': (at) => browser.findPage(at)?.touch(),
    'browser.allow': (at) => browser.findPage(at)?.allow(at.origin),
    'browser.checkRequest': (at) => browser.findPage(at)?.checkRequest(at) ?? 'blocked',

    'preview.servers': async ({ root }) =>
      (await projects.get(root).servers.ports()).map((port) => `http://localhost:${port}`),
    'preview.open': (at) => browser.openAddress(at, at.address),
    'preview.go': (at) => browser.go(at, at.to),
    'preview.elementAt': (at) => browser.findElement(at, at.x, at.y),
    async 'preview.pick'(at) {
      const element = await browser.findElement(at, at.x, at.y)
      if (!element) return null
      const { selector, markup } = element
      const image = await storeImage(await browser.captureElement(at, element), services.blobs, selector)
      return { url: browser.track(at).state.url, selector, markup, image: { ...image, isPicked: true } }
    },
  }
}
