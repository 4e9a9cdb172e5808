import path from 'node:path'

/** This module is three folders down, both as source and in the build. */
export const APP_FOLDER = path.resolve(import.meta.dirname, '..', '..', '..')
