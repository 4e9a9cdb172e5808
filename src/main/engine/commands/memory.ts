import { type InstructionFile, MEMORY_INDEX } from '#contract/memory'
import { hashImport, type Instructions } from '../../settings/instruction-reader'
import {
  deleteMemory,
  listMemory,
  memoryPath,
  readMemory,
  readMemoryIndex,
  saveMemory,
} from '../../settings/memory-files'
import { readInstructions } from '../../sessions/context/instructions'
import type { Project } from '../../projects/project'
import type { DomainHandlers, EngineParts } from './parts'

function describeFile(one: Instructions): InstructionFile {
  const { file, real, scope } = one
  if ('problem' in one) return { file, real, scope, problem: one.problem }
  return { file, real, scope, waitsFor: one.isWaiting ? one.globs : undefined }
}

export function memoryCommands({
  projects,
  services,
}: EngineParts): DomainHandlers<'memory' | 'instructions'> {
  const readProject = async (root: string): Promise<Project> => {
    const project = projects.get(root)
    await project.readSettings()
    return project
  }
  /** Under the lock that the agent's own writes take. */
  const withFile = async <Value>(
    { root, name }: { root: string; name: string },
    work: (file: string) => Promise<Value>,
  ): Promise<Value> => {
    const file = await memoryPath((await readProject(root)).settings.memory.folder, name)
    return services.fileLocks.hold([file], () => work(file))
  }

  return {
    async 'memory.view'({ root }) {
      const project = await readProject(root)
      const { memory } = project.settings
      const [files, index, instructions] = await Promise.all([
        listMemory(memory.folder),
        readMemoryIndex(memory),
        readInstructions(project, services),
      ])
      const { isOn, isFixed, folder } = memory
      const inherited = index?.isInherited ? index.file : null
      return { isOn, isFixed, folder, files, inherited, instructions: instructions.map(describeFile) }
    },
    async 'memory.read'(at) {
      const file = await withFile(at, readMemory)
      if (file.hash !== null || at.name !== MEMORY_INDEX) return file
      // Our own index takes the place of an inherited one, so it starts as a copy.
      const index = await readMemoryIndex((await readProject(at.root)).settings.memory)
      return index ? { text: `${index.text}\n`, hash: null } : file
    },
    'memory.save': (at) => withFile(at, (file) => saveMemory(file, at.hash, at.text)),
    'memory.delete': (at) => withFile(at, (file) => deleteMemory(file, at.hash)),
    'memory.setOn': ({ root, isOn }) =>
      projects.get(root).changeSettings((files) => files.setAutoMemory(isOn)),
    async 'instructions.approve'({ root, real }) {
      await projects.getTrusted(root).changeSettings((files) => files.trust([hashImport(real)]))
    },
  }
}
