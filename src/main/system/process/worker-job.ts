import type { Worker, WorkerOptions } from 'node:worker_threads'

interface JobLimits {
  limitMs: number
  signal?: AbortSignal
}

/** Runs a thread that reads `workerData`, posts one message and ends. Rejects with what the thread threw. */
export async function runInThread<Output>(
  start: (options: WorkerOptions) => Worker,
  workerData: unknown,
  { limitMs, signal }: JobLimits,
): Promise<Output> {
  signal?.throwIfAborted()
  // A library that reports its own failure must not write into the command line's output.
  const worker = start({ workerData, stdout: true, stderr: true })
  const done = new AbortController()
  let timer: NodeJS.Timeout | undefined
  try {
    return await new Promise<Output>((resolve, reject) => {
      timer = setTimeout(() => reject(new Error(`It took over ${limitMs / 1000} seconds.`)), limitMs)
      signal?.addEventListener('abort', () => reject(new Error('cancelled')), { signal: done.signal })
      worker.once('message', resolve).on('error', reject)
      worker.once('exit', () => reject(new Error('It ended without a result.')))
    })
  } finally {
    clearTimeout(timer)
    done.abort()
    void worker.terminate()
  }
}
