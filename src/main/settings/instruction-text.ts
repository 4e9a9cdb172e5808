import { stat } from 'node:fs/promises'
import type { Nodes } from 'mdast'
import { type InstructionProblem, MAX_IMPORTS, MAX_INSTRUCTION_BYTES } from '#contract/memory'
import { readStart } from '../system/fs/read'
import { logError } from '../system/log'
import { withLineFeeds } from '../workspace/text/line-endings'
import { decodeText, explainUndecoded } from '../workspace/text/text'
import { type Markdown, parseMarkdown, splitList } from './front-matter'
import { FileCache } from './settings-file'

interface InstructionText {
  text: string
  /** Each `@` import as the paths that it may mean, most likely first. The list ends one past the limit. */
  imports: string[][]
  /** The globs of a rule that waits for a matching file. */
  globs: string[]
}

const IMPORT = /(?<![\w@./\\-])@(?:"([^"\n]+)"|((?:\\ |[^\s"，。；：！？、（）])+))/g
const COMMENT = /<!--[\s\S]*?-->/g
const BLOCK_PARENTS = new Set(['root', 'listItem', 'blockquote'])

function readGlobs(fields: Markdown['fields']): string[] {
  const paths = Object.entries(fields).find(([name]) => /^paths$/i.test(name))?.[1]
  const lists: unknown[] = typeof paths === 'string' ? [paths.replace(/^\[(.*)\]$/s, '$1')] : [paths].flat()
  return lists.flatMap((list) => (typeof list === 'string' ? splitList(list, /[,\n]/) : []))
}

function findImports(prose: string): string[][] {
  const named = new Set([...prose.matchAll(IMPORT)].map(([, quoted, bare = '']) => quoted ?? bare))
  return [...named].slice(0, MAX_IMPORTS + 1).map((name) => {
    const written = name.replaceAll('\\ ', ' ').replaceAll('\\', '/')
    const trimmed = written.replace(/#.*|[.,;:!?)\]'*_|>]{1,8}$/, '')
    // Chinese text follows a path without a space.
    const toExtension = /^.*?\.[a-z]+(?=\P{ASCII})/iu.exec(written)?.[0] ?? ''
    return [...new Set([written, trimmed, toExtension])].filter(Boolean)
  })
}

/** `text` has no block comments. `prose` has no code and no comments at all. */
async function stripComments(source: string): Promise<{ text: string; prose: string }> {
  const { fromMarkdown } = await import('mdast-util-from-markdown')
  let [text, prose, done] = ['', '', 0]
  const visit = (node: Nodes, isBlock: boolean): void => {
    if ('children' in node) for (const child of node.children) visit(child, BLOCK_PARENTS.has(node.type))
    if (node.type !== 'code' && node.type !== 'inlineCode' && node.type !== 'html') return
    const [start = done, end = done] = [node.position?.start.offset, node.position?.end.offset]
    const [before, own] = [source.slice(done, start), source.slice(start, end)]
    const markup = node.type === 'html' ? own.replace(COMMENT, '') : null
    text += before + (isBlock ? (markup ?? own) : own)
    prose += `${before} ${markup ?? ''} `
    done = end
  }
  visit(fromMarkdown(source), true)
  return { text: text + source.slice(done), prose: prose + source.slice(done) }
}

/** Only a rule has front matter. A file that begins with a horizontal line, or with broken front matter, is all text. */
export async function parseInstructions(source: string, isRule: boolean): Promise<InstructionText> {
  const allText = { fields: {}, body: source }
  const hasFrontMatter = isRule && /^\s*---[ \t]*\n(?!\n)/.test(source)
  const { fields, body } = hasFrontMatter ? await parseMarkdown(source).catch(() => allText) : allText
  const { text, prose } = /<!--|@/.test(body) ? await stripComments(body) : { text: body, prose: '' }
  return { text: text.trim(), imports: findImports(prose), globs: readGlobs(fields) }
}

type Content = InstructionText | { problem: InstructionProblem }

/** The files are checked in every turn and seldom change. */
const cache = new FileCache<Content>()

async function readAndParse(file: string, isRule: boolean, encoding?: string): Promise<Content> {
  const stats = await stat(file)
  if (!stats.isFile()) return { problem: 'not-text' }
  const bytes = await readStart(file, MAX_INSTRUCTION_BYTES + 1)
  if (bytes.length > MAX_INSTRUCTION_BYTES) return { problem: 'too-large' }
  const decoded = decodeText(bytes, { project: encoding })
  if (!decoded) return { problem: 'not-text' }
  const parsed = await parseInstructions(withLineFeeds(decoded.text), isRule)
  return decoded.lossless ? parsed : { ...parsed, text: `${parsed.text}\n\n[${explainUndecoded(decoded)}]` }
}

export function readInstructionFile(file: string, isRule: boolean, encoding?: string): Promise<Content> {
  return cache
    .get(file, () => readAndParse(file, isRule, encoding), `${isRule} ${encoding}`)
    .catch((error: unknown) => {
      logError('read an instruction file', error)
      return { problem: 'unreadable' }
    })
}
