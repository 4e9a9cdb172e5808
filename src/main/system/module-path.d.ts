/** The bundler builds such a module as a program of its own, and gives its path. */
declare module '*?modulePath' {
  const file: string
  export default file
}
