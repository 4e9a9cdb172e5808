/** The build copies the file beside the code, and gives its absolute path. */
declare module '*.wasm?asset' {
  const file: string
  export default file
}
