import { readFileSync } from 'node:fs'
import { parentPort, workerData } from 'node:worker_threads'
import { converted } from './conversion'
import { parseLines } from './lines'

parentPort?.postMessage(converted(parseLines(readFileSync(String(workerData), 'utf8'))))
