import { parentPort, workerData } from 'node:worker_threads'
import { gfm } from '@joplin/turndown-plugin-gfm'
import { Readability } from '@mozilla/readability'
import { parseHTML } from 'linkedom'
import TurndownService from 'turndown'

export interface HtmlPage {
  url: string
  html: string
}

const UNREAD = 'script, style, noscript, template, svg, iframe, [hidden]'
const AROUND =
  'nav, aside, body > header, body > footer, [role=navigation], [role=banner], [role=contentinfo]'
/** Readability is made for articles. Where it keeps less of a page than this, it has lost the point. */
const LEAST_SHARE = 0.4

function documentOf(html: string): Document {
  // Unlike a browser, this parser adds no body where the page has left it out.
  return parseHTML(/<body[\s>]/i.test(html) ? html : `<html><body>${html}</body></html>`).document
}

function lengthOf(text: string | null | undefined): number {
  return text?.replace(/\s+/g, '').length ?? 0
}

function resolveLinks(document: Document, url: string): void {
  const stated = document.querySelector('base')?.getAttribute('href') ?? ''
  const base = URL.canParse(stated, url) ? new URL(stated, url).href : url
  for (const element of document.querySelectorAll('a[href], img[src]')) {
    const name = element.localName === 'a' ? 'href' : 'src'
    const value = element.getAttribute(name) ?? ''
    const address = URL.canParse(value, base) ? new URL(value, base).href : ''
    if (/^(https?|mailto):/.test(address)) element.setAttribute(name, address)
    else element.removeAttribute(name)
  }
}

function markdownOf({ url, html }: HtmlPage): string {
  const document = documentOf(html)
  const title = document.querySelector('title')?.textContent.trim() ?? ''
  for (const element of document.querySelectorAll(`${UNREAD}, ${AROUND}, title`)) element.remove()
  resolveLinks(document, url)
  const main = document.querySelector('main, [role=main]') ?? document.body
  const [whole, wholeLength] = [main.innerHTML, lengthOf(main.textContent)]
  const article = new Readability(documentOf(whole), { keepClasses: true }).parse()
  const isEnough = lengthOf(article?.textContent) >= wholeLength * LEAST_SHARE
  const turndown = new TurndownService({
    headingStyle: 'atx',
    codeBlockStyle: 'fenced',
    bulletListMarker: '-',
  })
  const body = turndown.use(gfm).turndown((isEnough && article?.content) || whole)
  return title && !body.startsWith('# ') ? `# ${title}\n\n${body}` : body
}

parentPort?.postMessage(markdownOf(workerData as HtmlPage))
