/** How near the end still counts as being there; scroll positions are fractional. */
const END_TOLERANCE = 1
const UPWARD_KEYS = new Set(['ArrowUp', 'PageUp', 'Home'])

/**
 * Keeps a scroller at its end while its content grows, until the user scrolls up by any amount.
 *
 * The position also moves when rows are measured or the view is resized. Each such change is seen as
 * it happens, so an upward move while all sizes stand still can only be the user's.
 */
export class Following {
  readonly #listening = new AbortController()
  readonly #resizes = new ResizeObserver(() => this.#update())
  readonly #mutations = new MutationObserver(() => this.#update())
  #active: boolean
  #top = 0
  #sizes = ''

  constructor(
    private readonly scroller: HTMLElement,
    private readonly content: HTMLElement,
    active: boolean,
    private readonly onChange: (active: boolean) => void,
  ) {
    this.#active = active

    const options = { passive: true, signal: this.#listening.signal }
    scroller.addEventListener('scroll', () => this.#update(), options)
    // Smooth scrolling moves the view only frames later, and a new line could undo it first.
    scroller.addEventListener('wheel', (event) => event.deltaY < 0 && this.leaveUpwards(), options)
    scroller.addEventListener(
      'keydown',
      (event) => UPWARD_KEYS.has(event.key) && this.leaveUpwards(),
      options,
    )
    scroller.addEventListener('click', (event) => this.#holdOpenedRow(event), options)

    this.#resizes.observe(scroller)
    this.#resizes.observe(content)
    // The list sets its height inside its own resize callback, which an observer would report a frame late.
    if (content.firstElementChild)
      this.#mutations.observe(content.firstElementChild, { attributeFilter: ['style'] })
  }

  get active(): boolean {
    return this.#active
  }

  resume(): void {
    this.#setActive(true)
    this.scroller.scrollTop = this.scroller.scrollHeight
    this.#top = this.scroller.scrollTop
  }

  dispose(): void {
    this.#listening.abort()
    this.#resizes.disconnect()
    this.#mutations.disconnect()
  }

  leaveUpwards(): void {
    if (this.scroller.scrollTop > 0) this.#setActive(false)
  }

  /** Following would scroll a row that the user has just opened out of view. */
  #holdOpenedRow({ target }: MouseEvent): void {
    if (target instanceof Element && target.closest('.fold-line[data-open=false]')) this.leaveUpwards()
  }

  #update(): void {
    const { scrollTop, scrollHeight, clientHeight } = this.scroller
    const sizes = `${this.content.offsetHeight} ${clientHeight}`
    const resized = sizes !== this.#sizes
    const moved = scrollTop - this.#top
    const atEnd = scrollHeight - clientHeight - scrollTop < END_TOLERANCE
    this.#sizes = sizes
    this.#top = scrollTop

    if (moved < 0 && !resized && !atEnd) this.#setActive(false)
    else if (this.#active || (atEnd && (moved > 0 || (resized && moved < 0)))) this.resume()
  }

  #setActive(active: boolean): void {
    if (active === this.#active) return
    this.#active = active
    this.onChange(active)
  }
}
