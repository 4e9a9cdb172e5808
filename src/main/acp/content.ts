// The protocol's content blocks as a message of Coppice's, and back.
import { fileURLToPath } from 'node:url'
import type { ContentBlock } from '@agentclientprotocol/sdk'
import type { EngineClient } from '#contract/engine-client'
import { fenced } from '#contract/fenced'
import { type ImagePart, MAX_MESSAGE_IMAGES } from '#contract/messages'
import { countLines, formatPasteTag, isLongPaste } from '#contract/pastes'
import { UsageError } from '../cli/messages'
import { movedInto, shownPath } from '../system/fs/paths'
import { logged } from '../system/log'
import type { Editor } from './editor'

export interface Message {
  /** What the user typed, with a name in the place of each file. Only this can be a command. */
  typed: string
  /** The content of embedded files, which follows the typed text. */
  attached: string
  images: ImagePart[]
}

/** `null` for an address that is no file of this machine. `place` is the selection, such as `#L10:20`. */
function parseFile({ root, cwd }: Editor, uri: string): { path: string; place: string } | null {
  try {
    return { path: shownPath(root, movedInto(root, cwd, fileURLToPath(uri))), place: new URL(uri).hash }
  } catch {
    return null
  }
}

/** The engine reads a mentioned file as the agent would, under the same rules. */
function mention(editor: Editor, uri: string): string {
  const file = parseFile(editor, uri)
  return file ? `@"${file.path}"${file.place}` : uri
}

export async function readMessage(
  engine: EngineClient,
  editor: Editor,
  blocks: ContentBlock[],
): Promise<Message> {
  const message: Message = { typed: '', attached: '', images: [] }
  function type(text: string, separator = ' '): void {
    message.typed += (/\S/.test(message.typed.at(-1) ?? '') && /^\S/.test(text) ? separator : '') + text
  }
  async function addImage(name: string, data: string): Promise<void> {
    if (message.images.length === MAX_MESSAGE_IMAGES)
      throw new UsageError(`A message can have at most ${MAX_MESSAGE_IMAGES} images. Send fewer.`)
    message.images.push(await engine.invoke('image.add', { name, bytes: Buffer.from(data, 'base64') }))
  }
  async function embed(uri: string, text: string): Promise<void> {
    const file = parseFile(editor, uri)
    const name = file ? file.path + file.place : uri
    const body = isLongPaste(text)
      ? formatPasteTag({ blob: await engine.invoke('paste.add', { text }), lines: countLines(text) })
      : fenced('file', text)
    type(`[${name}]`)
    message.attached += `\n\n[${name}], as the editor has it:\n${body}`
  }

  for (const [index, block] of blocks.entries()) {
    if (block.type === 'text') type(block.text, blocks[index - 1]?.type === 'text' ? '\n' : ' ')
    else if (block.type === 'image') await addImage(`image ${message.images.length + 1}`, block.data)
    else if (block.type === 'resource_link') type(mention(editor, block.uri))
    else if (block.type === 'audio') throw new UsageError('Coppice does not take audio. Send text.')
    else if ('text' in block.resource) await embed(block.resource.uri, block.resource.text)
    else if (block.resource.mimeType?.startsWith('image/'))
      await addImage(block.resource.uri, block.resource.blob)
    else if (parseFile(editor, block.resource.uri)) type(mention(editor, block.resource.uri))
    else
      throw new UsageError(
        `${block.resource.uri} is not text or an image. Save it as a file, and attach that.`,
      )
  }
  return message
}

/** `undefined` for an image that is no longer stored. */
export async function readImage(engine: EngineClient, image: ImagePart): Promise<ContentBlock | undefined> {
  const data = (await engine.invoke('image.read', image).catch(logged('read an image')))?.split(',')[1]
  return data ? { type: 'image', mimeType: image.mediaType, data } : undefined
}
