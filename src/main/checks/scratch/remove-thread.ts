// Removes a folder. On the main thread, the calls for tens of thousands of files would hold up every session.
import { rmSync } from 'node:fs'
import { parentPort, workerData } from 'node:worker_threads'

rmSync(workerData as string, { recursive: true, force: true })
parentPort?.postMessage(null)
