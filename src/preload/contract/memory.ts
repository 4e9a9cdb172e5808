import { z } from 'zod'
import { command, project } from './command'

export const MAX_INSTRUCTION_BYTES = 256 * 1024
/** In one instruction file. */
export const MAX_IMPORTS = 200
export const MEMORY_INDEX = 'MEMORY.md'

export type InstructionScope = 'policy' | 'user' | 'project' | 'local'

/** Why a file is left out. Only `outside` can be approved. */
export type InstructionProblem =
  'outside' | 'denied' | 'credentials' | 'too-large' | 'too-deep' | 'not-text' | 'unreadable'

export interface InstructionFile {
  file: string
  /** Where `file` leads. */
  real: string
  scope: InstructionScope
  /** For a rule that is loaded only once the agent touches a matching file. */
  waitsFor?: string[]
  problem?: InstructionProblem
}

/** What `/memory` shows. */
export interface MemoryView {
  isOn: boolean
  /** A policy, a flag or a variable decides. */
  isFixed: boolean
  folder: string
  /** Relative to `folder`, the index first. */
  files: { name: string; bytes: number }[]
  /** Another program's index, which is loaded until `folder` has one. */
  inherited: string | null
  instructions: InstructionFile[]
}

export interface MemoryFile {
  text: string
  /** `null` where there is no such file yet. */
  hash: string | null
}

const file = project.extend({ name: z.string().regex(/^[^\0]+\.md$/i) })
const knownFile = file.extend({ hash: z.string().nullable() })

export const memoryCommands = {
  'memory.view': command(project).returns<MemoryView>(),
  'memory.read': command(file).returns<MemoryFile>(),
  /** Refused unless the file is still as `hash` says. */
  'memory.save': command(knownFile.extend({ text: z.string() })).returns<MemoryFile>(),
  'memory.delete': command(knownFile).returns<void>(),
  'memory.setOn': command(project.extend({ isOn: z.boolean() })).returns<void>(),
  /** Lets the project's instructions import a path from outside it. */
  'instructions.approve': command(project.extend({ real: z.string().min(1) })).returns<void>(),
}
