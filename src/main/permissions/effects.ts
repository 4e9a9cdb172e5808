/** What a call would do. Paths are absolute and real: links are already resolved. */
export type Effect =
  | { kind: 'read'; path: string }
  | { kind: 'write'; path: string }
  | { kind: 'command'; command: string; cwd: string }
  /** Takes back recorded changes. It locks and journals its own writes. */
  | { kind: 'undo' }
