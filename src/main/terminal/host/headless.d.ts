declare module '@xterm/headless/lib-headless/xterm-headless.js' {
  import * as headless from '@xterm/headless'
  export default headless
}
