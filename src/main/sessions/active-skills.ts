import type { Hook } from '../extensions/hooks/hook'
import type { Skill } from '../extensions/skills/skill'
import type { Role } from './role'

/** The skills that apply in a session. A skill's model, tools and hooks hold until the turn ends. */
export class ActiveSkills {
  all: readonly Skill[] = []
  /** The `PreToolUse` hooks of earlier turns' skills, which keep guarding the session. */
  #guards: Hook[] = []

  constructor(private readonly role: Role) {}

  get hooks(): Hook[] {
    return [...new Set([...this.#guards, ...this.all.flatMap(({ hooks }) => hooks)])]
  }

  activate(skill: Skill): void {
    if (this.all.some(({ origin }) => origin === skill.origin)) return
    this.all = [...this.all, { ...skill, hooks: this.role.hooks.adapt(skill.hooks) }]
  }

  endTurn(): void {
    this.#guards = this.hooks.filter(({ event }) => event === 'PreToolUse')
    this.all = []
  }
}
