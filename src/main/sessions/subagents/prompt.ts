import path from 'node:path'
import subagentTemplate from '#resources/prompts/subagent.md?raw'
import type { Agent } from '../../extensions/agents/agent'
import { expand } from '../../extensions/skills/expand'
import { findSkill } from '../../extensions/skills/skill'
import { isInside } from '../../system/fs/paths'
import { loggedUnlessMissing } from '../../system/log'
import { readStart } from '../../system/fs/read'
import { realPath } from '../../system/fs/real-path'
import { decodeText } from '../../workspace/text/text'
import { fillSystemPrompt } from '../context/environment'
import type { SessionProject, SessionServices } from '../dependencies'

type Project = Pick<SessionProject, 'root' | 'settings' | 'extensions'>

const MEMORY = { bytes: 25 * 1024, lines: 200 }

async function readNotes({ name, memory }: Agent, project: Project): Promise<string[]> {
  if (!memory) return []
  const homes =
    memory === 'user'
      ? project.settings.instructions.homes
      : ['.costrict', '.claude'].map((family) => path.join(project.root, family))
  const files = homes.map((home) =>
    path.join(
      home,
      memory === 'local' ? 'agent-memory-local' : 'agent-memory',
      name.replace(/[^\w-]/g, '-'),
      'MEMORY.md',
    ),
  )
  for (const file of files) {
    const real = await realPath(file)
    const bytes =
      memory === 'user' || (isInside(project.root, real) && real.endsWith('.md'))
        ? await readStart(real, MEMORY.bytes).catch(loggedUnlessMissing("read a subagent's notes"))
        : null
    const text =
      bytes && (decodeText(bytes, { project: project.settings.encoding })?.text ?? bytes.toString())
    if (text)
      return [
        `Your notes from earlier tasks are in ${file}. Keep them current.\n\n${text.split('\n', MEMORY.lines).join('\n')}`,
      ]
  }
  return [`You can keep notes for later tasks in ${files[0]}.`]
}

/** An agent's own text, where it works, the skills that it names, and its notes. */
export async function buildSubagentPrompt(
  agent: Agent,
  project: Project,
  services: Pick<SessionServices, 'secrets' | 'shell'>,
): Promise<string> {
  const { skills } = await project.extensions.latest()
  const named = (agent.skills ?? []).flatMap((name) => findSkill(skills, name) ?? [])
  const texts = named.map(async (skill) => {
    const variables = { ...skill.variables, CLAUDE_SKILL_DIR: skill.folder, CLAUDE_PROJECT_DIR: project.root }
    return `# Skill ${skill.name}, in ${skill.folder}\n\n${await expand(skill, { args: '', variables, run: async (command) => `(run \`${command}\` to see this)` })}`
  })
  const parts = [
    agent.prompt,
    await fillSystemPrompt(subagentTemplate, project.root, services),
    ...(await Promise.all(texts)),
    ...(await readNotes(agent, project)),
  ]
  return services.secrets.conceal(parts.join('\n\n'))
}
