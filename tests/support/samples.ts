import path from 'node:path'

/** The path of a sample of a stored format. */
export const samplePath = (name: string) => path.join(import.meta.dirname, '../samples', name)
