/** The bundler builds such a module as the entry of a thread. */
declare module '*?nodeWorker' {
  import type { Worker, WorkerOptions } from 'node:worker_threads'
  export default function startWorker(options: WorkerOptions): Worker
}
