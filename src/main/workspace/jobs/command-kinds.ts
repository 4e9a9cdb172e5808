import type { OutputKind } from './output-excerpt'

const CHECK =
  /(^|[\s;&|(/])(test|tests|build|check|lint|install|ci|compile|make|tsc|pytest|jest|vitest|tox|mvn|gradlew?|ninja)(?=$|[\s;&|):.])/
const TEST = /\b(tests?|check|pytest|jest|vitest|tox|mvn|gradlew?)\b/
const VIEWER = /(^|[;&|(\n])\s*(cat|head|tail|sed|awk|nl|rg|grep|find|ls|jq|diff|gh|git)\s/
const DIFF = /(^|[\s;&|(])diff(\s|$)/
const ENDLESS_COMMAND =
  /(^|[\s;&|(/:])(dev|serve|server|runserver|http\.server|watch|nodemon|storybook|uvicorn|gunicorn)(\.\w+)?(?=$|[\s;&|):])|--watch(All)?(?![=\w])|\b(npm|pnpm|yarn|bun) (run )?start\b|\btsc\b.* -w\b|\btail\b.* -\w*[fF]\b|\bwhile (true|:)|\bsleep inf|\bcompose (up(?!.* -d)|logs -f)/
const ENDLESS_OUTPUT = /\b(watching|waiting) for (file )?changes\b|\bwatch mode\b/i

/** Whether a line ends with a build or a test run. */
export function isCheck(command: string): boolean {
  const last = command.split(/&&|;|\n/).findLast((part) => !/^\s*(echo\b.*)?$/.test(part)) ?? ''
  return CHECK.test(last) && !/\bmake (run|start|up)\b/.test(last)
}

/** Only the amount of output that the model gets depends on this guess. The rest is in a file. */
export function outputKind(command: string, hasFailed: boolean): OutputKind {
  const isLog = hasFailed ? !DIFF.test(command) : isCheck(command) && !VIEWER.test(command)
  return isLog ? 'log' : 'text'
}

/** Whether a job looks like a server or a watcher, which never ends by itself. */
export function looksEndless(command: string, output: string, ports: readonly number[]): boolean {
  // In `cd server && make`, the word is only a folder.
  const line = command.replace(/(\bcd|\s-C|--prefix|--filter)\s+\S+|\/dev\/\w+/g, '')
  // Tests often listen on a port for a while.
  return (
    ENDLESS_COMMAND.test(line) ||
    ENDLESS_OUTPUT.test(output) ||
    (ports.length > 0 && !(isCheck(line) && TEST.test(line)))
  )
}
