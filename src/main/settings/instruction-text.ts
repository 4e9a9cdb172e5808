import type { Nodes } from 'mdast'
import { MAX_IMPORTS } from '#contract/memory'

export interface InstructionText {
  text: string
  /** Each `@` import as the paths that it may mean, likeliest first. It ends one past the limit. */
  imports: string[][]
  /** The globs of a rule that waits for a matching file. */
  globs: string[]
}

const FRONT_MATTER = /^\s*---[ \t]*\n(?=[\w#"'-])([\s\S]*?)^---[ \t]*$/m
const PATHS_FIELD = /^["']?paths["']?[ \t]*[:：](.*(?:\n(?:[ \t#\]-].*|$))*)/im
/** Quoted, or up to a comma that is not between braces. */
const GLOB = /"([^"\n]*)"|'([^'\n]*)'|((?:\{[^}\n]*\}|[^\s,，])(?:\{[^}\n]*\}|[^\n,，])*)/g
const IMPORT = /(?<![\w@./\\-])@(?:"([^"\n]+)"|((?:\\ |[^\s"，。；：！？、（）])+))/g
const COMMENT = /<!--[\s\S]*?-->/g
const BLOCK_PARENTS = new Set(['root', 'listItem', 'blockquote'])

/** Not a YAML parser: `paths: *.ts` is common, and YAML takes the star for an alias. */
function globsIn(frontMatter: string): string[] {
  const list = (PATHS_FIELD.exec(frontMatter)?.[1] ?? '')
    .replace(/(^|\s)#.*/g, '')
    .replace(/^[ \t]*(-[ \t]+|[|>]-?[ \t]*$)/gm, '')
    .trim()
    .replace(/^\[([\s\S]*)\]$/, '$1')
  return [...list.matchAll(GLOB)]
    .flatMap(([, double, single, bare]) => (double ?? single ?? bare ?? '').split(/,(?![^{]*\})/))
    .map((glob) => glob.trim())
    .filter((glob) => glob !== '' && glob !== 'null')
}

function importsIn(prose: string): string[][] {
  const named = new Set([...prose.matchAll(IMPORT)].map(([, quoted, bare = '']) => quoted ?? bare))
  return [...named].slice(0, MAX_IMPORTS + 1).map((name) => {
    const written = name.replaceAll('\\ ', ' ').replaceAll('\\', '/')
    const trimmed = written.replace(/#.*|[.,;:!?)\]'*_|>]{1,8}$/, '')
    // Chinese goes on after a path without a space.
    const toExtension = /^.*?\.[a-z]+(?=\P{ASCII})/iu.exec(written)?.[0] ?? ''
    return [...new Set([written, trimmed, toExtension])].filter(Boolean)
  })
}

/** The text without its block comments, and the same without code or any comment. */
async function withoutComments(source: string): Promise<{ text: string; prose: string }> {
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

/** Only a rule has front matter. Any other file may well begin with a ruled line. */
export async function parseInstructions(source: string, isRule: boolean): Promise<InstructionText> {
  const found = isRule ? FRONT_MATTER.exec(source) : null
  const matter = found?.index === 0 ? found : null
  const body = source.slice(matter?.[0].length ?? 0)
  const { text, prose } = /<!--|@/.test(body) ? await withoutComments(body) : { text: body, prose: '' }
  return { text: text.trim(), imports: importsIn(prose), globs: globsIn(matter?.[1] ?? '') }
}
