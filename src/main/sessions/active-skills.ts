import type { Hook } from '../extensions/hooks/hook'
import type { Skill } from '../extensions/skills/skill'
import type { Role } from './role'

/** The skills that apply in a session. A skill's model and tools hold until the turn ends, and its hooks stay. */
export class ActiveSkills {
  all: readonly Skill[] = []
  /** By the skill's name, so that running a skill again replaces its hooks. */
  #earlierHooks = new Map<string, Hook[]>()

  constructor(private readonly role: Role) {}

  get hooks(): Hook[] {
    return [...this.#hooksBySkill.values()].flat()
  }

  activate(skill: Skill): void {
    if (this.all.some(({ origin }) => origin === skill.origin)) return
    this.all = [...this.all, { ...skill, hooks: this.role.hooks.adapt(skill.hooks) }]
  }

  endTurn(): void {
    this.#earlierHooks = this.#hooksBySkill
    this.all = []
  }

  get #hooksBySkill(): Map<string, Hook[]> {
    const active = this.all.flatMap(({ name, hooks }) => (hooks.length > 0 ? [[name, hooks] as const] : []))
    return new Map([...this.#earlierHooks, ...active])
  }
}
