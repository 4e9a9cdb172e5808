import { DOCTOR_FIXES, DOCTOR_TOPICS } from '#contract/doctor'
import type { Listing, Origin } from '#contract/extensions'
import { describeExtensionProblem } from '#contract/problem-text'
import type { SlashCommand, SlashOutcome } from './slash-commands'

const HELP = `Give a task, a skill as "/NAME ARGUMENTS", or one of these:
  /undo /redo /compact /context /rename /model /effort
  /permissions /add-dir /memory /init
  /skills /agents /mcp /hooks /plugins /doctor
  /coppice-help QUESTION    answers from the manual
For the flags, run: coppice --help`

/** A line each, with tabs between the fields. */
function table<Item>({ items, problems }: Listing<Item>, fieldsOf: (item: Item) => string[]): SlashOutcome {
  const lines = [
    ...items.map(fieldsOf),
    ...problems.map((problem) => ['problem', describeExtensionProblem(problem)]),
  ]
  return {
    text:
      lines.map((fields) => fields.map((field) => field.replace(/\p{Cc}+/gu, ' ')).join('\t')).join('\n') ||
      'There are none.',
    ok: true,
  }
}

function sourceOf({ file, scope }: Origin): string {
  return file ?? scope
}

export const EXTENSION_COMMANDS: Partial<Record<string, SlashCommand>> = {
  help: async () => ({ text: HELP, ok: true }),
  skills: async ({ commands }, at) =>
    table(await commands['skills.list'](at), (one) => [
      `/${one.name}`,
      one.description,
      sourceOf(one.origin),
    ]),
  agents: async ({ commands }, at) =>
    table(await commands['agents.list'](at), (one) => [one.name, one.description, sourceOf(one.origin)]),
  hooks: async ({ commands }, at) =>
    table(await commands['hooks.list'](at), (one) => [
      one.event,
      one.matcher,
      one.text,
      sourceOf(one.origin),
    ]),
  mcp: async ({ commands }, at) =>
    table(await commands['mcp.list'](at), (one) => [
      one.name,
      one.state,
      one.failure ?? `${one.tools.length} tools`,
      sourceOf(one.origin),
    ]),
  plugins: async ({ commands }, at) =>
    table(await commands['plugins.list'](at), (one) => [one.id, one.isOn ? 'on' : 'off', one.folder]),
  async doctor({ commands }, at) {
    const findings = await commands['doctor.run'](at)
    const lines = findings.map(({ topic, status, detail }) => {
      const parts = [
        `${status.padEnd(8)}${DOCTOR_TOPICS[topic]}${detail && ': '}${detail}`,
        ...(status === 'ok' ? [] : [`Fix: ${DOCTOR_FIXES[topic]}`]),
      ]
      return parts.join('\n').replaceAll('\n', `\n${' '.repeat(8)}`)
    })
    return { text: lines.join('\n'), ok: findings.every(({ status }) => status !== 'failed'), isReport: true }
  },
}
