/** The package has no types. This is the part that Coppice uses. */
declare module 'fs-native-extensions' {
  const extensions: { swap(one: string, other: string): Promise<void> }
  export default extensions
}
