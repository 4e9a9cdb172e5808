import { applyEdits, createScanner, type Edit, type Node } from 'jsonc-parser'
import { listLineEndings } from '../workspace/text/line-endings'
import { listMembers, parseJson } from './layer'

// The library's own `modify` reformats the neighbouring lines and deletes the comments beside what
// it removes, so the edits are computed here from the syntax tree.

/** The file has something else where an object or a list belongs. */
export class WrongShapeError extends Error {}

/** A JSON text with comments, changed only by adding and removing the fewest characters. */
export class JsonText {
  #text: string
  readonly #ending: string
  readonly #step: string

  /** `asciiOnly` writes other characters as escapes, which any encoding can hold. */
  constructor(
    text: string,
    private readonly asciiOnly: boolean,
  ) {
    this.#text = text
    this.#ending = listLineEndings(text)[0] ?? '\n'
    this.#step = /^[ \t]+(?=")/m.exec(text)?.[0] ?? '  '
  }

  get text(): string {
    return this.#text
  }

  set(keys: readonly string[], value: string | boolean | object): void {
    const { offset, length } = this.#findOrCreate(keys, 'null')
    this.#apply([{ offset, length, content: this.#stringify(value) }])
  }

  /** Adds to a list, unless the value is there already. */
  add(keys: readonly string[], value: string): void {
    const list = this.#findOrCreate(keys, '[]')
    if (list.type !== 'array') throw new WrongShapeError()
    if (!list.children?.some((member) => member.value === value)) this.#append(list, this.#stringify(value))
  }

  /** Takes every copy out of a list. */
  remove(keys: readonly string[], value: string): void {
    for (;;) {
      const list = this.#find(keys)
      const members = (list?.type === 'array' && list.children) || []
      const index = members.findIndex((member) => member.value === value)
      const member = members[index]
      if (!member) return
      this.#removeMember(member, members[index - 1])
    }
  }

  /** Takes a member out of an object. */
  delete(keys: readonly string[]): void {
    const member = this.#find(keys)?.parent
    const members = member?.parent?.children ?? []
    if (member) this.#removeMember(member, members[members.indexOf(member) - 1])
  }

  #removeMember(member: Node, previous: Node | undefined): void {
    const comma = this.#commaAfter(member) ?? (previous && this.#commaAfter(previous))
    if (comma !== undefined && comma > member.offset) this.#cut(comma, 1)
    this.#cut(member.offset, member.length)
    if (comma !== undefined && comma < member.offset) this.#cut(comma, 1)
  }

  #find(keys: readonly string[]): Node | undefined {
    return keys.reduce((node, key) => node && new Map(listMembers(node)).get(key), parseJson(this.#text))
  }

  /** The node at `keys`, made as `empty` if it is missing. */
  #findOrCreate(keys: readonly string[], empty: string): Node {
    const found = this.#find(keys)
    const key = keys.at(-1)
    if (found?.type === 'null') this.#apply([{ offset: found.offset, length: found.length, content: empty }])
    else if (!found && key === undefined) {
      this.#text += `${/[^\r\n]$/.test(this.#text) ? this.#ending : ''}${empty}${this.#ending}`
    } else if (!found && key !== undefined) {
      const parent = this.#findOrCreate(keys.slice(0, -1), '{}')
      if (parent.type === 'object') this.#append(parent, `${this.#stringify(key)}: ${empty}`)
    }
    const node = this.#find(keys)
    if (!node) throw new WrongShapeError()
    return node
  }

  #append(container: Node, member: string): void {
    const last = container.children?.at(-1)
    const lastEnd = last ? last.offset + last.length : container.offset + 1
    if (last && /\S/.test(this.#lineBefore(last.offset))) {
      return this.#apply([{ offset: lastEnd, length: 0, content: `, ${member}` }])
    }

    // After the comments that follow the last member, since they belong to that member.
    const close = container.offset + container.length - 1
    const offset = this.#text.slice(0, close).trimEnd().length
    const outer = /^[ \t]*/.exec(this.#lineBefore(container.offset))?.[0] ?? ''
    const indent = last ? this.#lineBefore(last.offset) : outer + this.#step
    const hasTrailingComma = last !== undefined && this.#commaAfter(last) !== undefined
    const gap = this.#text.slice(offset, close)
    const lineEnd = gap.search(/[\r\n]/)
    const content = `${this.#ending}${indent}${member}${hasTrailingComma ? ',' : ''}`
    if (lineEnd >= 0) this.#apply([{ offset: offset + lineEnd, length: 0, content }])
    else this.#apply([{ offset, length: 0, content: last ? content : content + this.#ending + outer }])
    if (last && !hasTrailingComma) this.#apply([{ offset: lastEnd, length: 0, content: ',' }])
  }

  /** Removes some characters, and their line or the space beside them if nothing else is left there. */
  #cut(offset: number, length: number): void {
    const before = this.#lineBefore(offset)
    const [after = '', spaces = '', ending] =
      /^([ \t]*)(\r\n?|\n)?/.exec(this.#text.slice(offset + length)) ?? []
    let edit = { offset, length }
    if (ending && before.trim() === '') {
      edit = { offset: offset - before.length, length: before.length + length + after.length }
    } else if (length > 1 || this.#text[offset + length + spaces.length] === ']') {
      edit = { offset, length: length + spaces.length }
    }
    this.#apply([{ ...edit, content: '' }])
  }

  #commaAfter({ offset, length }: Node): number | undefined {
    const scanner = createScanner(this.#text, true)
    scanner.setPosition(offset + length)
    scanner.scan()
    return this.#text[scanner.getTokenOffset()] === ',' ? scanner.getTokenOffset() : undefined
  }

  #lineBefore(offset: number): string {
    const before = this.#text.slice(0, offset)
    return before.slice(Math.max(before.lastIndexOf('\n'), before.lastIndexOf('\r')) + 1)
  }

  #stringify(text: string | boolean | object): string {
    const json = JSON.stringify(text)
    if (!this.asciiOnly) return json
    return json.replace(
      /[\u0080-\uffff]/g,
      (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`,
    )
  }

  #apply(edits: Edit[]): void {
    this.#text = applyEdits(this.#text, edits)
  }
}
