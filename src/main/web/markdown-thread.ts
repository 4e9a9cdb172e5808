import { parentPort, workerData } from 'node:worker_threads'
import { gfm } from '@joplin/turndown-plugin-gfm'
import { Readability } from '@mozilla/readability'
import { parseHTML } from 'linkedom'
import TurndownService from 'turndown'

export interface HtmlPage {
  url: string
  html: string
}

const UNREAD = 'script, style, noscript, template, svg, iframe, title'
/** Tabs and folded sections are hidden only until the reader asks. */
const HIDDEN = '[hidden]:not([role=tabpanel], [class*=tab], [class*=Tab], [hidden=until-found])'
const NAVIGATION = 'nav, body > header, body > footer, [role=navigation], [role=banner], [role=contentinfo]'
/** Readability is made for articles. Where it keeps less of a page than this, its result is not used. */
const LEAST_SHARE = 0.4

function parseDocument(html: string): Document {
  // Unlike a browser, this parser loses text where a page leaves out or misplaces these tags.
  const inner = html.replace(/<(!doctype|\/?(html|head|body))(\s[^<>]*)?>/gi, '')
  return parseHTML(`<html><body>${inner}</body></html>`).document
}

function countCharacters(text: string | null | undefined): number {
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

/** Only a `pre` that holds one `code` and nothing else is fenced. */
function simplifyCodeBlocks(document: Document): void {
  for (const pre of document.querySelectorAll('pre')) {
    for (const lineBreak of pre.querySelectorAll('br')) lineBreak.replaceWith('\n')
    for (const line of pre.querySelectorAll('div')) if (!line.textContent.endsWith('\n')) line.append('\n')
    const code = document.createElement('code')
    code.className = `${pre.querySelector('code')?.className ?? ''} ${pre.className}`
    code.textContent = pre.textContent
    pre.replaceChildren(code)
  }
}

/** What the page itself marks as its content is taken whole. Readability guesses only where nothing is. */
function extractContent(document: Document): string {
  const marked = [...document.querySelectorAll('main, [role=main]')].find(
    (one) => countCharacters(one.textContent) > 0,
  )
  const isEnough = (text: string | null | undefined): boolean =>
    countCharacters(text) >= countCharacters(document.body.textContent) * LEAST_SHARE
  const [only, another] = document.querySelectorAll('article')
  const main = marked ?? (only && !another && isEnough(only.textContent) ? only : null)
  if (main) return main.innerHTML
  for (const aside of document.querySelectorAll('aside')) aside.remove()
  // Readability would mistake these ids and classes for navigation.
  for (const element of document.querySelectorAll('h1, h2, h3, h4, h5, h6, section'))
    for (const name of ['id', 'class']) element.removeAttribute(name)
  const whole = document.body.innerHTML
  const article = new Readability(parseDocument(whole), { keepClasses: true }).parse()
  return (isEnough(article?.textContent) && article?.content) || whole
}

function toMarkdown({ url, html }: HtmlPage): string {
  const document = parseDocument(html)
  const title = document.querySelector('title')?.textContent.trim() ?? ''
  for (const element of document.querySelectorAll(`${UNREAD}, ${HIDDEN}, ${NAVIGATION}`)) element.remove()
  resolveLinks(document, url)
  simplifyCodeBlocks(document)
  const turndown = new TurndownService({
    headingStyle: 'atx',
    codeBlockStyle: 'fenced',
    bulletListMarker: '-',
  })
  const body = turndown.use(gfm).turndown(extractContent(document))
  return title && !body.startsWith('# ') ? `# ${title}\n\n${body}` : body
}

parentPort?.postMessage(toMarkdown(workerData as HtmlPage))
