/** How the common test runners name a test that failed. */
const FAILED_TEST = /^\s*(?:not ok \d+ -|FAIL(?:ED)?:?|--- FAIL:|[✖×●]) +(.+)$|^test (\S+) \.\.\. FAILED/gm
/** A duration, pytest's reason, and the headings that look like a test. */
const NOISE =
  / +\(?[\d.]+ ?m?s\)?$| - \w*(Error|Exception|assert|Failed)\b.*$|^(failing tests:|Console|\(\w+=\d+.*)$|\t.*$/

/** The names of the failed tests in a check's output. Empty where a part of the output is missing. */
export function listFailedTests(output: string): string[] {
  if (output.includes('characters cut here')) return []
  const names = [...output.matchAll(FAILED_TEST)].map(([, name, cargo]) => (name ?? cargo ?? '').trim())
  return [...new Set(names.map((name) => name.replace(NOISE, '')))].filter(Boolean)
}
