import { readFileSync } from 'node:fs'
import { parentPort, workerData } from 'node:worker_threads'
import { convertTranscript, parseLines } from './conversion'

parentPort?.postMessage(convertTranscript(parseLines(readFileSync(String(workerData), 'utf8'))))
