import os from 'node:os'
import type { Reporter, TestCase, TestResult } from '@playwright/test/reporter'

const row = (...cells: string[]) => console.log(`| ${cells.join(' | ')} |`)

/** Prints the table of docs/performance.md. A miss is a result; only a broken measurement fails the run. */
export default class Table implements Reporter {
  onBegin() {
    const memory = Math.round(os.totalmem() / 2 ** 30)
    const machine = `${os.type()}, ${os.availableParallelism()} × ${os.cpus()[0]?.model}, ${memory} GB`
    console.log(`${machine}, load ${os.loadavg()[0]!.toFixed(1)}\n`)
    row('Measure', 'Figure', 'Target', 'Result')
    row('---', '---', '---', '---')
  }

  onTestEnd(test: TestCase, { annotations, errors }: TestResult) {
    for (const { type, description } of annotations) if (type === 'figure') row(...JSON.parse(description!))
    for (const error of errors) console.error(`${test.title}: ${error.stack ?? error.message}`)
  }

  onStdOut(text: string | Buffer) {
    process.stdout.write(text)
  }

  onError(error: { message?: string }) {
    console.error(error.message)
  }
}
