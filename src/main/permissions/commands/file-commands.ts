import path from 'node:path'
import { type FileUse, orHere, readArguments, uses } from './options'
import { sedUses } from './sed-awk'

interface FileChange {
  files: FileUse[]
  /** The command touches only these files, so the mode that accepts edits may allow it. */
  isEdit: boolean
  /** The sources and the target of a copy or a move. */
  copies?: { sources: string[]; target: string }
}

const SAFE_OPTIONS = new Map(
  Object.entries({
    mkdir: 'pvm: parents verbose',
    touch: 'acm no-create',
    rm: 'rRfvd recursive force verbose dir',
    rmdir: 'v verbose ignore-fail-on-non-empty',
    mv: 'fnv force no-clobber verbose',
    cp: 'rRafnpv recursive archive force no-clobber verbose',
  }),
)

const CHMOD_MODE = /^([0-7]{3}|[ugoa]*[+=][rwx]+)$/
const WRITERS = /^(tee|ln|chmod|chown|chgrp|truncate|install|unlink|shred|sed|dd)$/

export function changesFiles(program: string): boolean {
  return SAFE_OPTIONS.has(program) || WRITERS.test(program)
}

/** Whether a command that is not an edit still touches only the files that it names. */
export function isPlainWrite(program: string, args: readonly string[]): boolean {
  if (program === 'tee') return readArguments(args, 'a append') !== null
  return program === 'chmod' && CHMOD_MODE.test(args[0] ?? '') && readArguments(args, '') !== null
}

function transfer(program: string, args: readonly string[], operands: string[]): Omit<FileChange, 'isEdit'> {
  const option = args.findIndex((arg) => /^(-[a-z]*t|--target-directory)$/.test(arg))
  const attached = args.map((arg) => /^(?:--target-directory=|-t)(.+)/s.exec(arg)?.[1]).find(Boolean)
  const target = attached ?? (option < 0 ? operands.at(-1) : args[option + 1]) ?? '.'
  const sources = operands.filter(
    (_, index) => attached !== undefined || index !== operands.lastIndexOf(target),
  )
  const taken = program === 'mv' ? removed(sources) : uses('search', sources)
  const placed = sources.map((source) => `${target}/${path.basename(source)}`)
  return { files: [...taken, ...uses('write', [target, ...placed])], copies: { sources, target } }
}

function removed(paths: readonly string[]): FileUse[] {
  return paths.map((file) => ({ path: file, how: 'replace', isRemoved: true }))
}

export function fileChange(program: string, args: readonly string[]): FileChange | null {
  const safe = SAFE_OPTIONS.get(program)
  const read = safe === undefined ? null : readArguments(args, safe)
  const operands = read?.operands ?? args.filter((arg) => !arg.startsWith('-'))
  // Later in the line, a glob could pass such a name to a program as an option.
  const isEdit = read !== null && !operands.some((operand) => path.basename(operand).startsWith('-'))
  switch (program) {
    case 'rm':
    case 'rmdir':
      return { files: removed(operands), isEdit }
    case 'mv':
    case 'cp':
      return { ...transfer(program, args, operands), isEdit }
    case 'ln':
    case 'install':
      return { files: transfer(program, args, operands).files.filter(({ how }) => how === 'write'), isEdit }
    case 'sed': {
      const files = sedUses(args)
      if (files) return { files, isEdit: true }
      return args.some((arg) => /^(-[a-zA-Z]*i|--in-place)/.test(arg))
        ? { files: uses('write', operands.slice(1)), isEdit }
        : null
    }
    case 'chmod':
      return { files: uses('write', operands.slice(CHMOD_MODE.test(operands[0] ?? '') ? 1 : 0)), isEdit }
    case 'dd': {
      const outputs = args.flatMap((arg) => /^of=(.*)/s.exec(arg)?.[1] ?? [])
      return { files: uses('write', outputs), isEdit }
    }
    case 'find': {
      if (!args.includes('-delete')) return null
      const firstTest = args.findIndex((arg) => /^[-(!]/.test(arg))
      const folders = args.slice(0, firstTest)
      const isFiltered = args.some((arg) =>
        /^-(i?(name|path|regex)|empty|[acm](time|min)|newer|size)$/.test(arg),
      )
      return { files: isFiltered ? uses('write', folders) : removed(orHere(folders)), isEdit }
    }
    default:
      return changesFiles(program) ? { files: uses('write', operands), isEdit } : null
  }
}
