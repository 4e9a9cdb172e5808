export const imagesEn = {
  images: {
    attach: 'Attach images',
    attached: 'Attached images',
    count_one: '{{count}} image',
    count_other: '{{count}} images',
    remove: 'Remove image',
    dropHere: 'Drop to add images, files or folders to your message',
    dropOnTabs: 'To open a folder as a project, drop it on the tab bar.',
    noVision: 'This model cannot see images. It can still compare a page with one.',
  },
}
