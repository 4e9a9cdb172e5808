import { readFileSync } from 'node:fs'
import { parentPort, workerData } from 'node:worker_threads'
import { convertTranscript } from './conversion'
import { parseLines } from './lines'

parentPort?.postMessage(convertTranscript(parseLines(readFileSync(String(workerData), 'utf8'))))
