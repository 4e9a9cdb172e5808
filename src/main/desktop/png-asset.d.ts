/** electron-vite copies the file into the build, and gives its path. */
declare module '*.png?asset' {
  const file: string
  export default file
}
